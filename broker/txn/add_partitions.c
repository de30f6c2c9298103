/* AddPartitionsToTxn, from producers and from brokers, and AddOffsetsToTxn. */
#include "broker/coordinator/gather.h"
#include "broker/txn/handlers.h"

enum { FIRST_VERSION_WITH_FENCED = 2, FIRST_VERSION_FOR_BROKERS = 4 };

typedef struct add_partitions_to_txn_request_transaction addition;

/* ---- A transaction's partitions ---- */

static struct transaction_log_value_topic *find_topic(const struct transaction_log_value *value,
                                                      const char *name) {
  for (int32_t t = 0; t < value->topics_count; t++)
    if (text_equal(value->topics[t].name, name))
      return &value->topics[t];
  return NULL;
}

static bool has_partition(const struct transaction_log_value_topic *topic, int32_t index) {
  for (int32_t p = 0; topic && p < topic->partitions_count; p++)
    if (topic->partitions[p] == index)
      return true;
  return false;
}

/* A copy of an array, which may be null, with room for more. */
static void *widen(struct arena *arena, const void *items, int32_t count, int32_t extra,
                   size_t item_size) {
  void *wider = arena_allocate(arena, (size_t)(max_i32(count, 0) + extra) * item_size);
  return count > 0 ? memcpy(wider, items, (size_t)count * item_size) : wider;
}

/* `value` has room for the topic. Returns whether any partition was new. */
static bool merge_topic(struct transaction_log_value *value, const struct txn_topic *asked,
                        struct arena *arena) {
  struct transaction_log_value_topic *topic = find_topic(value, asked->name);
  bool has_grown = false;
  for (int32_t p = 0; p < asked->partitions_count; p++) {
    if (has_partition(topic, asked->partitions[p]))
      continue;
    if (!topic) {
      topic = &value->topics[value->topics_count++];
      *topic = (struct transaction_log_value_topic){.name = asked->name};
    }
    if (!has_grown)
      topic->partitions = widen(arena, topic->partitions, topic->partitions_count,
                                asked->partitions_count, sizeof *topic->partitions);
    has_grown = true;
    topic->partitions[topic->partitions_count++] = asked->partitions[p];
  }
  return has_grown;
}

static error_code add(struct transaction *transaction, const addition *asked, int16_t version) {
  struct arena arena = {0};
  struct transaction_log_value next = transaction->stored;
  next.topics =
      widen(&arena, next.topics, next.topics_count, asked->topics_count, sizeof *next.topics);
  next.topics_count = max_i32(next.topics_count, 0);
  bool is_changed = next.status != TRANSACTION_ONGOING;
  if (is_changed)
    next.start_timestamp_ms = env_wall_ms(transaction->shard->env);
  next.status = TRANSACTION_ONGOING;
  next.client_transaction_version = version;
  for (int32_t t = 0; t < asked->topics_count; t++)
    is_changed |= merge_topic(&next, &asked->topics[t], &arena);
  error_code code = ERR_NONE;
  if (is_changed)
    code = transaction_store(transaction->shard, transaction->id, next, "partitions were added");
  arena_free(&arena);
  return code;
}

/* Finds the transaction, if the producer may write to it now. */
static error_code find_writable(struct transactions *service, const addition *asked,
                                struct transaction_shard **shard, struct transaction **found) {
  error_code code = transaction_find(service, asked->transactional_id, shard, found);
  if (code != ERR_NONE)
    return code;
  if (!*found || (*found)->stored.producer_id != asked->producer_id)
    return ERR_INVALID_PRODUCER_ID_MAPPING;
  if ((*found)->stored.producer_epoch != asked->producer_epoch)
    return ERR_PRODUCER_FENCED;
  if (transaction_state_is_ending(transaction_state(*found)) ||
      ENV_PERTURB((*shard)->env, "transaction.concurrent-at-add", 10))
    return ERR_CONCURRENT_TRANSACTIONS;
  return asked->producer_epoch > LAST_EPOCH ? ERR_PRODUCER_FENCED : ERR_NONE;
}

/* ---- AddPartitionsToTxn ---- */

/* One request, in its own arena. Each of its transactions may wait on another shard. */
struct adding {
  struct transactions *service;
  struct request *request;
  struct add_partitions_to_txn_response response;
  struct gather *gather;
};

struct outcome {
  struct adding *adding;
  struct txn_topic_result *topics;
  int32_t topic_count;
};

static void set_results(const struct outcome *outcome, error_code code, bool spares_errors) {
  for (int32_t t = 0; t < outcome->topic_count; t++)
    for (int32_t p = 0; p < outcome->topics[t].partitions_count; p++)
      if (!spares_errors || outcome->topics[t].partitions[p].error_code == ERR_NONE)
        outcome->topics[t].partitions[p].error_code = code;
}

/* Fills the outcome, and says whether every partition exists and may be written. */
static bool check_partitions(const addition *asked, struct outcome *outcome) {
  struct request *request = outcome->adding->request;
  outcome->topics = WIRE_NEW(&request->arena, txn_topic_result, asked->topics_count);
  outcome->topic_count = asked->topics_count;
  bool is_sound = true;
  for (int32_t t = 0; t < asked->topics_count; t++) {
    const struct txn_topic *topic = &asked->topics[t];
    const struct image_topic *known =
        image_topic(outcome->adding->service->options.image, topic->name);
    bool is_allowed = request->version >= FIRST_VERSION_FOR_BROKERS ||
                      (!topic_is_internal(topic->name) &&
                       request_may(request, ACL_WRITE, ACL_TOPIC, topic->name));
    struct txn_topic_result_partition *results =
        WIRE_NEW(&request->arena, txn_topic_result_partition, topic->partitions_count);
    outcome->topics[t] = (struct txn_topic_result){topic->name, results, topic->partitions_count};
    for (int32_t p = 0; p < topic->partitions_count; p++) {
      results[p].partition_index = topic->partitions[p];
      if (!is_allowed)
        results[p].error_code = ERR_TOPIC_AUTHORIZATION_FAILED;
      else if (!image_partition(known, topic->partitions[p]))
        results[p].error_code = ERR_UNKNOWN_TOPIC_OR_PARTITION;
      is_sound &= results[p].error_code == ERR_NONE;
    }
  }
  return is_sound;
}

static void verify(const struct transaction *transaction, const struct outcome *outcome) {
  for (int32_t t = 0; t < outcome->topic_count; t++) {
    const struct txn_topic_result *topic = &outcome->topics[t];
    const struct transaction_log_value_topic *added = find_topic(&transaction->stored, topic->name);
    for (int32_t p = 0; p < topic->partitions_count; p++)
      if (!has_partition(added, topic->partitions[p].partition_index))
        topic->partitions[p].error_code = ERR_TRANSACTION_ABORTABLE;
  }
}

static void set_outcome_error(void *outcome, error_code error) {
  set_results(outcome, error, false);
}

static struct outcome *serve(struct adding *adding, const addition *asked) {
  struct request *request = adding->request;
  bool is_from_broker = request->version >= FIRST_VERSION_FOR_BROKERS;
  struct outcome *outcome = ARENA_NEW(&request->arena, struct outcome, 1);
  outcome->adding = adding;
  bool is_sound = check_partitions(asked, outcome);
  error_code code = is_from_broker ? ERR_NONE : check_may_write(request, asked->transactional_id);
  if (code != ERR_NONE || !is_sound) {
    set_results(outcome, code ? code : ERR_OPERATION_NOT_ATTEMPTED, !code);
    return outcome;
  }
  struct transaction_shard *shard = NULL;
  struct transaction *transaction = NULL;
  code = find_writable(adding->service, asked, &shard, &transaction);
  if (code == ERR_NONE && adding->service->options.image->end_offset < asked->metadata_offset) {
    ENV_PROBE(shard->env, "sync.coordinator-lacks-hold");
    code = ERR_COORDINATOR_LOAD_IN_PROGRESS;
  }
  if (code == ERR_NONE && asked->verify_only)
    verify(transaction, outcome);
  else if (code == ERR_NONE)
    code = add(transaction, asked, is_from_broker ? BUMPING_VERSION : 0);
  set_results(outcome, in_version(code, request, FIRST_VERSION_WITH_FENCED), true);
  if (shard)
    gather_await(adding->gather, shard->shard, outcome, set_outcome_error);
  return outcome;
}

static void serve_broker(struct adding *adding, const struct add_partitions_to_txn_request *asked) {
  struct add_partitions_to_txn_response *response = &adding->response;
  response->transactions_count = asked->transactions_count;
  response->transactions =
      WIRE_NEW(&adding->request->arena, add_partitions_to_txn_response_transaction,
               asked->transactions_count);
  for (int32_t i = 0; i < asked->transactions_count; i++) {
    const struct outcome *outcome = serve(adding, &asked->transactions[i]);
    response->transactions[i] = (struct add_partitions_to_txn_response_transaction){
        asked->transactions[i].transactional_id, outcome->topics, outcome->topic_count};
  }
}

void handle_add_partitions_to_txn(void *part, struct request *request) {
  const struct add_partitions_to_txn_request *asked = request->body;
  struct adding *adding = ARENA_NEW(&request->arena, struct adding, 1);
  *adding = (struct adding){.service = part, .request = request};
  adding->gather = gather_begin(request, &adding->response);
  if (request->version < FIRST_VERSION_FOR_BROKERS) {
    const struct outcome *outcome = serve(
        adding, &(addition){asked->transactional_id, asked->producer_id, asked->producer_epoch,
                            false, asked->topics, .topics_count = asked->topics_count});
    adding->response.topics = outcome->topics;
    adding->response.topics_count = outcome->topic_count;
  } else if (request_may_on_cluster(request, ACL_CLUSTER_ACTION)) {
    serve_broker(adding, asked);
  } else {
    adding->response.error_code = ERR_CLUSTER_AUTHORIZATION_FAILED;
  }
  gather_respond(adding->gather);
}

/* ---- AddOffsetsToTxn ---- */

static error_code add_offsets(struct transactions *service, const struct request *request,
                              struct transaction_shard **shard) {
  const struct add_offsets_to_txn_request *asked = request->body;
  if (check_may_write(request, asked->transactional_id))
    return ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
  if (!request_may(request, ACL_READ, ACL_GROUP, asked->group_id))
    return ERR_GROUP_AUTHORIZATION_FAILED;
  /* The group's topic may not exist yet, but it will be created with so many partitions. */
  const struct image_topic *known = image_topic(service->options.image, OFFSETS_TOPIC);
  int32_t index = topic_partition_of_key(asked->group_id,
                                         known && known->partition_count > 0
                                             ? known->partition_count
                                             : service->options.config->offsets_topic_partitions);
  struct txn_topic topic = {OFFSETS_TOPIC, &index, 1};
  addition offsets = {
      asked->transactional_id, asked->producer_id, asked->producer_epoch, false, &topic,
      .topics_count = 1};
  struct transaction *transaction = NULL;
  error_code code = find_writable(service, &offsets, shard, &transaction);
  return code ? code : add(transaction, &offsets, 0);
}

static void set_offsets_error(void *response, error_code error) {
  ((struct add_offsets_to_txn_response *)response)->error_code = error;
}

void handle_add_offsets_to_txn(void *part, struct request *request) {
  struct add_offsets_to_txn_response *response =
      WIRE_NEW(&request->arena, add_offsets_to_txn_response, 1);
  struct transaction_shard *shard = NULL;
  error_code code = add_offsets(part, request, &shard);
  response->error_code = in_version(code, request, FIRST_VERSION_WITH_FENCED);
  respond_from(shard, request, response, set_offsets_error);
}
