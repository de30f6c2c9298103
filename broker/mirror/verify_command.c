/* An operator's VerifyMirror. It asks the leaders, in rounds, until all have a verdict or a moment
 * has passed. It keeps nothing afterwards, so the next request can go to any broker. */
#include "broker/controller/errand.h"
#include "broker/mirror/command.h"
#include "broker/mirror/handlers.h"
#include "broker/mirror/verify.h"
#include "broker/net/access.h"

enum { MAX_HOLD_MS = 2000, FIRST_PAUSE_MS = 20, MAX_PAUSE_MS = 400, LEADER_TIMEOUT_MS = 3000 };

/* The pending rows of the partitions that one broker leads. */
struct leader_share {
  int32_t broker;
  struct verify_mirror_partitions_request request;
  struct verified_partition **rows;
  struct leader_share *next;
};

struct verification {
  struct task task;
  struct request *request;
  const struct verify_mirror_request *asked;
  struct verify_mirror_response response;
  struct pattern_list patterns;
  int64_t metadata_offset;
  int32_t pause_ms;
  struct env_timer timer;
};

static void release(void *task) {
  struct verification *verification = task;
  env_timer_stop(verification->task.context->env, &verification->timer);
  pattern_list_free(&verification->patterns);
}

static void respond(struct verification *verification) {
  request_respond(verification->request, &verification->response);
  task_free(verification);
}

static void fail(struct verification *verification, error_code code, const char *message) {
  verification->response =
      (struct verify_mirror_response){.error_code = code, .error_message = message};
  respond(verification);
}

/* Returns false if the request's time would be up by then. */
static bool go_on_later(struct verification *verification, void (*step)(void *context)) {
  if (task_time_left_ms(&verification->task) <= verification->pause_ms)
    return false;
  verification->timer = env_timer_of(step, verification);
  env_timer_start(verification->task.context->env, &verification->timer, verification->pause_ms);
  verification->pause_ms = min_i32(2 * verification->pause_ms, MAX_PAUSE_MS);
  return true;
}

/* ---- Asking the leaders ---- */

static void ask_leaders(void *context);

static void end_call(struct verification *verification) {
  if (!task_call_ended(&verification->task))
    return;
  bool is_pending = false;
  for (int32_t i = 0; i < verification->response.partitions_count; i++)
    is_pending |= verify_is_pending(&verification->response.partitions[i]);
  if (!is_pending || !go_on_later(verification, ask_leaders))
    respond(verification);
}

static void on_rows(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct verification *verification = call->task;
  const struct leader_share *share = call->subject;
  const struct verify_mirror_partitions_response *response = reply->response;
  if (response && response->partitions_count == share->request.partitions_count) {
    response =
        wire_copy(&verify_mirror_partitions_response_type, response, &verification->task.arena);
    for (int32_t i = 0; i < response->partitions_count; i++)
      *share->rows[i] = response->partitions[i];
  }
  end_call(verification);
}

static struct leader_share *share_of(struct verification *verification,
                                     struct leader_share **shares, int32_t broker) {
  struct leader_share *share;
  LL_SEARCH_SCALAR(*shares, share, broker, broker);
  if (share)
    return share;
  const struct verify_mirror_request *asked = verification->asked;
  struct arena *arena = &verification->task.arena;
  int32_t count = verification->response.partitions_count;
  share = ARENA_NEW(arena, struct leader_share, 1);
  share->broker = broker;
  share->request = (struct verify_mirror_partitions_request){
      .mirror_name = asked->mirror_name,
      .verification_id = asked->verification_id,
      .partitions = WIRE_NEW(arena, verified_partition, count),
      .patience_ms = asked->patience_ms};
  share->rows = ARENA_NEW(arena, struct verified_partition *, count);
  LL_APPEND(*shares, share);
  return share;
}

/* This broker's metadata may be old, so nothing that it lacks is a verdict. */
static void assign(struct verification *verification, struct leader_share **shares,
                   struct verified_partition *row) {
  const struct image_topic *topic = image_topic(verification->task.context->image, row->topic_name);
  const struct image_partition *facts = image_partition(topic, row->partition_index);
  *row = verify_row(row->topic_name, row->partition_index, VERIFY_WAITING,
                    "The partition's leader does not answer.");
  if (!facts || !text_equal(topic->mirror_name, verification->asked->mirror_name)) {
    row->reason = "The partition has left the mirror.";
  } else if (facts->leader == NO_NODE) {
    row->reason = "The partition has no leader here.";
  } else {
    struct leader_share *share = share_of(verification, shares, facts->leader);
    share->rows[share->request.partitions_count] = row;
    share->request.partitions[share->request.partitions_count++] = *row;
  }
}

static void ask_leaders(void *context) {
  struct verification *verification = context;
  struct task *task = &verification->task;
  struct leader_share *shares = NULL;
  for (int32_t i = 0; i < verification->response.partitions_count; i++)
    if (verify_is_pending(&verification->response.partitions[i]))
      assign(verification, &shares, &verification->response.partitions[i]);
  task->running_count = 1;
  for (struct leader_share *share = shares; share; share = share->next) {
    struct exchange exchange =
        task_exchange(task, &verify_mirror_partitions_api, &share->request, on_rows, share);
    /* A timeout closes the connection, which the mirrors' states share. */
    exchange.timeout_ms = LEADER_TIMEOUT_MS;
    task->running_count +=
        mirror_context_send(task->context, share->broker, &exchange, task_handle(&exchange));
  }
  end_call(verification);
}

/* ---- A first request: the partitions, as the controller knows them ---- */

static bool is_chosen(const struct verification *verification, const struct image_topic *topic) {
  return text_equal(topic->mirror_name, verification->asked->mirror_name) &&
         (verification->patterns.compiled.count == 0 ||
          pattern_list_matches(&verification->patterns, topic->name));
}

static void list_partitions(struct verification *verification) {
  const struct image *image = verification->task.context->image;
  struct verify_mirror_response *response = &verification->response;
  struct arena *arena = &verification->task.arena;
  int32_t count = 0;
  HASH_EACH (const struct image_topic, topic, image->topics)
    count += is_chosen(verification, topic) ? topic->partition_count : 0;
  response->partitions = WIRE_NEW(arena, verified_partition, count);
  HASH_EACH (const struct image_topic, topic, image->topics) {
    const char *name = is_chosen(verification, topic) ? arena_text(arena, topic->name) : NULL;
    for (int32_t i = 0; name && i < topic->partition_count; i++)
      response->partitions[response->partitions_count++] =
          verify_row(name, i, VERIFY_WAITING, NULL);
  }
}

static void await_metadata(void *context) {
  struct verification *verification = context;
  if (verification->task.context->image->end_offset < verification->metadata_offset) {
    if (!go_on_later(verification, await_metadata))
      fail(verification, ERR_REQUEST_TIMED_OUT, "Timed out waiting for " OWN_METADATA ".");
    return;
  }
  list_partitions(verification);
  if (verification->response.partitions_count > 0)
    ask_leaders(verification);
  else
    fail(verification, ERR_TOPIC_NOT_IN_CLUSTER_MIRROR,
         arena_format(&verification->task.arena,
                      verification->patterns.compiled.count > 0 ? "No topic of mirror %s matches."
                                                                : "Mirror %s has no topics.",
                      verification->asked->mirror_name));
}

static void on_checked(void *context, const struct reply *reply) {
  struct verification *verification = ((struct task_call *)context)->task;
  const struct alter_mirror_response *response = reply->response;
  if (!response) {
    fail(verification, ERR_REQUEST_TIMED_OUT, "Timed out waiting for the cluster's controller.");
  } else if (response->error_code) {
    fail(verification, response->error_code, response->error_message);
  } else {
    verification->metadata_offset = response->metadata_offset;
    await_metadata(verification);
  }
}

static void check_mirror(struct verification *verification) {
  const struct verify_mirror_request *asked = verification->asked;
  struct task *task = &verification->task;
  struct error error;
  if (pattern_list_add(
          &verification->patterns,
          patterns_joined(&task->arena, NULL, asked->topic_patterns, asked->topic_patterns_count),
          &error)) {
    fail(verification, error.code, error.message);
    return;
  }
  struct alter_mirror_request request = {.action = MIRROR_CHECK, .mirror_name = asked->mirror_name};
  struct exchange exchange = task_exchange(task, &alter_mirror_api, &request, on_checked, NULL);
  errand_send(task->context->env, task->context->quorum, &exchange, task_handle(&exchange));
}

void handle_verify_mirror(void *part, struct request *request) {
  struct mirror_registry *registry = part;
  const struct verify_mirror_request *asked = request->body;
  struct verification *verification =
      task_new(&registry->context, sizeof *verification, min_i32(asked->timeout_ms, MAX_HOLD_MS));
  verification->task.release = release;
  verification->request = request;
  verification->asked = asked;
  verification->pause_ms = FIRST_PAUSE_MS;
  if (!request_may(request, ACL_DESCRIBE, ACL_MIRROR, asked->mirror_name)) {
    fail(verification, ERR_CLUSTER_MIRROR_AUTHORIZATION_FAILED,
         arena_format(&request->arena, "%s lacks Describe on mirror %s.", request->principal,
                      asked->mirror_name));
  } else if (!*asked->mirror_name) {
    fail(verification, ERR_UNKNOWN_CLUSTER_MIRROR, "The mirror has no name.");
  } else if (asked->partitions_count > 0) {
    verification->response.partitions = asked->partitions;
    verification->response.partitions_count = asked->partitions_count;
    ask_leaders(verification);
  } else {
    check_mirror(verification);
  }
}
