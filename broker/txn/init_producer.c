/* InitProducerId, with and without a transactional id. */
#include "broker/controller/producer_ids.h"
#include "broker/txn/handlers.h"
#include "broker/wire/messages/cluster.h"

enum { FIRST_VERSION_WITH_FENCED = 4 };

/* One request, in its own arena. */
struct initialisation {
  struct transactions *service;
  struct request *request;
  const struct init_producer_id_request *asked;
  struct transaction_shard *shard; /* if the answer rests on one */
  bool lacks_id;
  bool has_waited;
  struct init_producer_id_response response;
};

static error_code take_id(struct initialisation *init, int64_t *id) {
  *id = producer_ids_take(init->service->options.producer_ids);
  init->lacks_id = *id == NO_PRODUCER;
  return init->lacks_id ? ERR_COORDINATOR_LOAD_IN_PROGRESS : ERR_NONE;
}

/* A caller that names its id and epoch must be the last producer, or one that has not heard the
 * answer to its last call (KIP-360). */
static bool is_last_producer(const struct init_producer_id_request *asked,
                             const struct transaction_log_value *stored) {
  return asked->producer_id == NO_PRODUCER || asked->producer_id == stored->producer_id ||
         (asked->producer_id == stored->previous_producer_id &&
          asked->producer_epoch >= LAST_EPOCH);
}

static error_code raise_epoch(struct initialisation *init, struct transaction_log_value *next) {
  int16_t claimed = init->asked->producer_epoch;
  bool is_current = claimed == NO_EPOCH || claimed == next->producer_epoch;
  if (!is_current && claimed != next->last_producer_epoch)
    return ERR_PRODUCER_FENCED;
  next->last_producer_epoch = claimed;
  if (next->producer_epoch + is_current <= LAST_EPOCH) {
    next->producer_epoch = (int16_t)(next->producer_epoch + is_current);
    return ERR_NONE;
  }
  ENV_PROBE(init->shard->env, "transaction.id-rotated-at-init");
  next->producer_epoch = 0;
  return take_id(init, &next->producer_id);
}

static error_code succeed_producer(struct initialisation *init, struct transaction *transaction,
                                   struct transaction_log_value *next) {
  *next = transaction->stored;
  if (!is_last_producer(init->asked, next))
    return ERR_PRODUCER_FENCED;
  if (transaction_state_is_ending(transaction_state(transaction)))
    return ERR_CONCURRENT_TRANSACTIONS;
  if (transaction_state(transaction) != TRANSACTION_ONGOING)
    return raise_epoch(init, next);
  /* Kafka aborts first and refuses afterwards, which lets a zombie end its successor's work. */
  int16_t claimed = init->asked->producer_epoch;
  if (claimed != NO_EPOCH && claimed != next->producer_epoch)
    return ERR_PRODUCER_FENCED;
  ENV_PROBE(init->shard->env, "transaction.aborted-at-init");
  error_code code = transaction_fence(transaction, "a producer initialised its id");
  return code ? code : ERR_CONCURRENT_TRANSACTIONS;
}

static error_code init_transactional(struct initialisation *init) {
  const struct init_producer_id_request *asked = init->asked;
  int32_t timeout_ms = asked->transaction_timeout_ms;
  if (*asked->transactional_id &&
      (timeout_ms <= 0 || timeout_ms > init->service->options.config->transaction_max_timeout_ms))
    return ERR_INVALID_TRANSACTION_TIMEOUT;
  struct transaction *transaction;
  error_code code =
      transaction_find(init->service, asked->transactional_id, &init->shard, &transaction);
  if (code != ERR_NONE)
    return code;
  struct transaction_log_value next = transaction_log_value_default;
  code =
      transaction ? succeed_producer(init, transaction, &next) : take_id(init, &next.producer_id);
  if (code != ERR_NONE)
    return code;
  /* As if the id had long been in use, so that its epochs run out. */
  if (!transaction && ENV_PERTURB(init->shard->env, "transaction.high-first-epoch", 2))
    next.producer_epoch = (int16_t)(LAST_EPOCH - env_random_between(init->shard->env, 0, 2));
  next.status = TRANSACTION_EMPTY;
  next.timeout_ms = timeout_ms;
  next.topics_count = WIRE_NULL;
  next.start_timestamp_ms = -1;
  init->response.producer_id = next.producer_id;
  init->response.producer_epoch = next.producer_epoch;
  return transaction_store(init->shard, asked->transactional_id, next,
                           "a producer initialised its id");
}

static error_code check_request(const struct request *request) {
  const struct init_producer_id_request *asked = request->body;
  if (asked->transactional_id && check_may_write(request, asked->transactional_id))
    return ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
  if (!asked->transactional_id &&
      !request_may_quietly(request, ACL_IDEMPOTENT_WRITE, ACL_CLUSTER, ACL_CLUSTER_NAME) &&
      !request_may_on_any(request, ACL_WRITE, ACL_TOPIC))
    return ERR_CLUSTER_AUTHORIZATION_FAILED;
  bool is_half_named = (asked->producer_id == NO_PRODUCER) != (asked->producer_epoch == NO_EPOCH);
  return is_half_named ? ERR_INVALID_REQUEST : ERR_NONE;
}

static void set_error(void *response, error_code error) {
  *(struct init_producer_id_response *)response = (struct init_producer_id_response){
      .error_code = error, .producer_id = NO_PRODUCER, .producer_epoch = NO_EPOCH};
}

/* A producer without a transactional id gets a fresh id, whichever it had. */
static void serve(void *context) {
  struct initialisation *init = context;
  init->shard = NULL;
  error_code code = check_request(init->request);
  if (code == ERR_NONE)
    code = init->asked->transactional_id ? init_transactional(init)
                                         : take_id(init, &init->response.producer_id);
  if (init->lacks_id && !init->has_waited) {
    init->has_waited = true;
    producer_ids_await(init->service->options.producer_ids, serve, init);
    return;
  }
  if (code != ERR_NONE)
    set_error(&init->response, in_version(code, init->request, FIRST_VERSION_WITH_FENCED));
  respond_from(init->shard, init->request, &init->response, set_error);
}

void handle_init_producer_id(void *part, struct request *request) {
  struct initialisation *init = ARENA_NEW(&request->arena, struct initialisation, 1);
  *init = (struct initialisation){.service = part, .request = request, .asked = request->body};
  serve(init);
}
