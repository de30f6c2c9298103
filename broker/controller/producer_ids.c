#include "broker/controller/producer_ids.h"

#include "broker/controller/errand.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/controller.h"

/* How long requests wait for a block before they are told to try again. */
enum { ALLOCATION_TIMEOUT_MS = 5000 };

struct producer_ids {
  struct env *env;
  const struct broker_config *config;
  struct quorum *quorum;
  const struct broker_lifecycle *lifecycle;
  int64_t next_id;
  int64_t end_id;
  struct call allocation;
  VECTOR(struct request *) waiting;
};

static void refuse(struct request *request, error_code code) {
  request_respond(request, &(struct init_producer_id_response){
                               .error_code = code, .producer_id = -1, .producer_epoch = -1});
}

/* A producer without a transactional id gets a fresh id, whichever it had. */
static void answer(struct producer_ids *ids, struct request *request) {
  if (ids->next_id == ids->end_id)
    refuse(request, ERR_COORDINATOR_LOAD_IN_PROGRESS);
  else
    request_respond(request, &(struct init_producer_id_response){.producer_id = ids->next_id++});
}

static void on_allocated(void *context, const struct reply *reply) {
  struct producer_ids *ids = context;
  const struct allocate_producer_ids_response *response = reply->response;
  if (response && response->error_code == ERR_NONE) {
    ids->next_id = response->producer_id_start;
    ids->end_id = ids->next_id + max_i32(0, response->producer_id_len);
  }
  for (size_t i = 0; i < ids->waiting.count; i++)
    answer(ids, ids->waiting.items[i]);
  ids->waiting.count = 0;
}

static void allocate(struct producer_ids *ids) {
  struct allocate_producer_ids_request request = {ids->config->node_id,
                                                  broker_lifecycle_epoch(ids->lifecycle)};
  struct exchange exchange = {&allocate_producer_ids_api, &request, ALLOCATION_TIMEOUT_MS,
                              .on_reply = on_allocated, .context = ids};
  errand_send(ids->env, ids->quorum, &exchange, &ids->allocation);
}

static void handle_init_producer_id(void *part, struct request *request) {
  struct producer_ids *ids = part;
  const struct init_producer_id_request *body = request->body;
  if (body->transactional_id) {
    /* The response has no room for a sentence. Every client takes this code as final. */
    env_warn(ids->env, "refused the transactional id %s: this broker does not serve transactions",
             body->transactional_id);
    refuse(request, ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED);
  } else if (ids->next_id < ids->end_id) {
    answer(ids, request);
  } else {
    *VECTOR_PUSH(&ids->waiting) = request;
    if (!call_is_running(&ids->allocation))
      allocate(ids);
  }
}

const struct route producer_ids_routes[] = {
    {&init_producer_id_api, handle_init_producer_id},
    {0},
};

struct producer_ids *producer_ids_new(struct env *env, const struct broker_config *config,
                                      struct quorum *quorum,
                                      const struct broker_lifecycle *lifecycle) {
  struct producer_ids *ids = NEW(struct producer_ids);
  *ids = (struct producer_ids){env, config, quorum, .lifecycle = lifecycle};
  return ids;
}

void producer_ids_free(struct producer_ids *ids) {
  if (!ids)
    return;
  call_cancel(&ids->allocation);
  free(ids->waiting.items);
  free(ids);
}
