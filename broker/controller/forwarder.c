#include "broker/controller/forwarder.h"

#include "broker/controller/elections.h"
#include "broker/controller/errand.h"
#include "broker/controller/responses.h"
#include "broker/wire/messages/cluster.h"

/* A later change can undo a result before the image has shown it, so the wait has a bound. */
enum { MAX_CATCH_UP_MS = 2000 };

struct forwarder {
  struct env *env;
  const struct broker_config *config;
  struct quorum *quorum;
  struct quorum_watcher watcher;
  struct forward *forwards;
};

/* Whether an image shows what a response says was done. */
typedef bool (*result_check)(const struct image *image, const void *body, const void *response);

/* Lies in its request's arena. */
struct forward {
  struct forwarder *forwarder;
  struct request *request;
  result_check is_shown;
  struct call call;
  const void *response; /* once the controller has answered */
  struct env_timer catch_up_timer;
  struct forward *prev, *next;
};

/* ---- Results. A response has the request's entries, in their order. ---- */

static bool shows_creation(const struct image *image, const void *body, const void *message) {
  const struct create_topics_response *response = message;
  for (int32_t i = 0; i < response->topics_count; i++) {
    const struct create_topics_response_topic *topic = &response->topics[i];
    if ((topic->error_code == ERR_TOPIC_ALREADY_EXISTS && !image_topic(image, topic->name)) ||
        (!uuid_is_zero(topic->topic_id) && !image_topic_by_id(image, topic->topic_id)))
      return false;
  }
  return true;
}

static bool shows_deletion(const struct image *image, const void *body, const void *message) {
  const struct delete_topics_response *response = message;
  for (int32_t i = 0; i < response->responses_count; i++) {
    const struct delete_topics_response_topic *topic = &response->responses[i];
    if (topic->error_code == ERR_NONE && topic->name && image_topic(image, topic->name))
      return false;
  }
  return true;
}

static bool shows_growth(const struct image *image, const void *body, const void *message) {
  const struct create_partitions_request *asked = body;
  const struct create_partitions_response *response = message;
  int32_t count = asked->validate_only ? 0 : min_i32(asked->topics_count, response->results_count);
  for (int32_t i = 0; i < count; i++)
    if (response->results[i].error_code == ERR_NONE &&
        !image_partition(image_topic(image, asked->topics[i].name), asked->topics[i].count - 1))
      return false;
  return true;
}

static bool shows_election(const struct image *image, const void *body, const void *message) {
  const struct elect_leaders_request *asked = body;
  const struct elect_leaders_response *response = message;
  for (int32_t i = 0; i < response->replica_election_results_count; i++) {
    const struct elect_leaders_response_topic *listed = &response->replica_election_results[i];
    const struct image_topic *topic = image_topic(image, listed->topic);
    for (int32_t j = 0; j < listed->partition_result_count; j++) {
      const struct image_partition *partition =
          image_partition(topic, listed->partition_result[j].partition_id);
      if (partition && listed->partition_result[j].error_code == ERR_NONE &&
          election_is_needed(partition, (enum election_type)asked->election_type))
        return false;
    }
  }
  return true;
}

/* ---- Forwarding ---- */

static void drop(struct forward *forward) {
  call_cancel(&forward->call);
  env_timer_stop(forward->forwarder->env, &forward->catch_up_timer);
  DL_DELETE(forward->forwarder->forwards, forward);
}

static void answer(void *context) {
  struct forward *forward = context;
  drop(forward);
  request_respond(forward->request, forward->response);
}

static void answer_if_shown(struct forward *forward) {
  const struct image *image = quorum_image(forward->forwarder->quorum);
  if (forward->response && forward->is_shown(image, forward->request->body, forward->response))
    answer(forward);
}

static void on_reply(void *context, const struct reply *reply) {
  struct forward *forward = context;
  struct request *request = forward->request;
  if (reply->response) {
    forward->response = wire_copy(request->api->response, reply->response, &request->arena);
  } else {
    void *failure = response_for(request);
    response_fail(request->api, failure, reply->error, arena_text(&request->arena, reply->reason));
    forward->response = failure;
  }
  env_timer_start(forward->forwarder->env, &forward->catch_up_timer, MAX_CATCH_UP_MS);
  answer_if_shown(forward);
}

static void on_image(void *context, const struct image_changes *changes) {
  struct forwarder *forwarder = context;
  struct forward *forward, *next;
  DL_FOREACH_SAFE (forwarder->forwards, forward, next) {
    answer_if_shown(forward);
  }
}

/* Older clients send no timeout when they mean "do not wait for leaders". `max_version` is as in an
 * exchange. */
static void forward_request(struct forwarder *forwarder, struct request *request,
                            int32_t timeout_ms, int16_t max_version, result_check is_shown) {
  struct forward *forward = ARENA_NEW(&request->arena, struct forward, 1);
  *forward = (struct forward){forwarder, request, is_shown,
                              .catch_up_timer = env_timer_of(answer, forward)};
  DL_APPEND(forwarder->forwards, forward);
  struct exchange exchange = {
      .api = request->api,
      .request = request->body,
      .timeout_ms = timeout_ms > 0 ? timeout_ms : forwarder->config->request_timeout_ms,
      .min_version = request->version,
      .max_version = max_version,
      .on_reply = on_reply,
      .context = forward,
  };
  errand_send(forwarder->env, forwarder->quorum, &exchange, &forward->call);
}

static void forward_create_topics(void *part, struct request *request) {
  const struct create_topics_request *body = request->body;
  forward_request(part, request, body->timeout_ms, 0, shows_creation);
}

/* Its versions name topics in different fields. */
static void forward_delete_topics(void *part, struct request *request) {
  const struct delete_topics_request *body = request->body;
  forward_request(part, request, body->timeout_ms, request->version, shows_deletion);
}

static void forward_create_partitions(void *part, struct request *request) {
  const struct create_partitions_request *body = request->body;
  forward_request(part, request, body->timeout_ms, 0, shows_growth);
}

static void forward_elect_leaders(void *part, struct request *request) {
  const struct elect_leaders_request *body = request->body;
  forward_request(part, request, body->timeout_ms, 0, shows_election);
}

const struct route forwarder_routes[] = {
    {&create_topics_api, forward_create_topics},
    {&delete_topics_api, forward_delete_topics},
    {&create_partitions_api, forward_create_partitions},
    {&elect_leaders_api, forward_elect_leaders},
    {0},
};

struct forwarder *forwarder_new(struct env *env, const struct broker_config *config,
                                struct quorum *quorum) {
  struct forwarder *forwarder = NEW(struct forwarder);
  *forwarder = (struct forwarder){env, config, quorum,
                                  .watcher = {.on_image = on_image, .context = forwarder}};
  quorum_watch(quorum, &forwarder->watcher);
  return forwarder;
}

void forwarder_free(struct forwarder *forwarder) {
  if (!forwarder)
    return;
  while (forwarder->forwards)
    drop(forwarder->forwards);
  quorum_unwatch(forwarder->quorum, &forwarder->watcher);
  free(forwarder);
}
