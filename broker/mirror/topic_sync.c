#include "broker/mirror/topic_sync.h"

#include "broker/controller/errand.h"
#include "broker/controller/mirror_actions.h"
#include "broker/mirror/config_choice.h"
#include "broker/mirror/task.h"

enum { SOURCE_ATTEMPT_MS = 5000, LOOP_SEARCH_MS = 4000 };

struct topic_sync {
  struct task task;
  struct topic_sync_options options;
  struct alter_mirror_request alter;   /* the topics that go to the controller */
  struct alter_mirror_response result; /* begins with those that do not */
  struct topic_sync_history *history;
  struct topic_sync_history own_history; /* of a start */
  bool has_config_failure;
};

static void release(void *task) {
  struct topic_sync *sync = task;
  properties_free(&sync->own_history.skipped_keys);
}

static bool has_failed_topic(const struct alter_mirror_response *result) {
  for (int32_t i = 0; i < result->topics_count; i++)
    if (result->topics[i].error_code)
      return true;
  return false;
}

static void finish(struct topic_sync *sync, error_code code, const char *message) {
  sync->history->config_failures += sync->has_config_failure;
  sync->history->metadata_failures += !sync->has_config_failure && code != ERR_FENCED_STATE_EPOCH &&
                                      (code || has_failed_topic(&sync->result));
  sync->result.error_code = code;
  sync->result.error_message = message;
  sync->options.done(sync->options.context, &sync->result);
  task_free(sync);
}

static void ask_source(struct topic_sync *sync, const struct wire_api *api, const void *request,
                       reply_callback on_reply) {
  struct exchange exchange = task_exchange(&sync->task, api, request, on_reply, NULL);
  struct destination destination = {.kind = TO_ANY_BROKER, .attempt_timeout_ms = SOURCE_ATTEMPT_MS};
  cluster_client_send(sync->options.source->cluster, &destination, &exchange,
                      task_handle(&exchange));
}

static void fail_to_reach(struct topic_sync *sync, const struct reply *reply) {
  /* A refused login keeps its code, since trying again would not help. */
  bool is_final = reply->error && !error_is_retriable(reply->error);
  finish(sync, is_final ? reply->error : ERR_MIRROR_SOURCE_NOT_AVAILABLE,
         arena_format(&sync->task.arena, "The source at %s does not answer: %s.",
                      sync->options.source->config.bootstrap_servers, reply->reason));
}

static struct alter_mirror_request_topic *find_topic(struct topic_sync *sync, const char *name) {
  for (int32_t i = 0; i < sync->alter.topics_count; i++)
    if (text_equal(sync->alter.topics[i].name, name))
      return &sync->alter.topics[i];
  return NULL;
}

static void drop_topic(struct topic_sync *sync, struct alter_mirror_request_topic *topic) {
  size_t after = (size_t)(&sync->alter.topics[--sync->alter.topics_count] - topic);
  memmove(topic, topic + 1, after * sizeof *topic);
}

static void refuse_topic(struct topic_sync *sync, struct alter_mirror_request_topic *topic,
                         error_code code, const char *message) {
  sync->result.topics[sync->result.topics_count++] =
      (struct topic_outcome){topic->name, code, message};
  drop_topic(sync, topic);
}

/* ---- Last: the controller ---- */

static void on_altered(void *context, const struct reply *reply) {
  struct topic_sync *sync = ((struct task_call *)context)->task;
  const struct alter_mirror_response *response = reply->response;
  if (!response) {
    finish(sync, reply->error, "The cluster's controller does not answer.");
    return;
  }
  for (int32_t i = 0; i < min_i32(response->topics_count, sync->alter.topics_count); i++)
    sync->result.topics[sync->result.topics_count++] = response->topics[i];
  finish(sync, response->error_code, response->error_message);
}

void alter_mirror_set_configs(struct alter_mirror_request *request,
                              const struct properties *configs, struct arena *arena) {
  request->configs = WIRE_NEW(arena, alter_mirror_request_config, configs->count);
  request->configs_count = (int32_t)configs->count;
  for (size_t i = 0; i < configs->count; i++)
    request->configs[i] =
        (struct alter_mirror_request_config){configs->items[i].key, configs->items[i].value};
}

static void tell_controller(struct topic_sync *sync) {
  const struct topic_sync_options *options = &sync->options;
  sync->alter.action = options->filter ? MIRROR_START : MIRROR_REFRESH;
  if (options->only_checks)
    sync->alter.action = MIRROR_CHECK_START;
  sync->alter.request_id = options->request_id;
  sync->alter.needs_fence = options->needs_fence;
  sync->alter.mirror_name = options->source->mirror_name;
  if (options->configs)
    alter_mirror_set_configs(&sync->alter, options->configs, &sync->task.arena);
  struct exchange exchange =
      task_exchange(&sync->task, &alter_mirror_api, &sync->alter, on_altered, NULL);
  errand_send(sync->task.context->env, sync->task.context->quorum, &exchange,
              task_handle(&exchange));
}

/* ---- Third: the topics' own configs ---- */

static void on_configs(void *context, const struct reply *reply) {
  struct topic_sync *sync = ((struct task_call *)context)->task;
  const struct describe_configs_response *response = reply->response;
  if (!response) {
    sync->has_config_failure = true;
    fail_to_reach(sync, reply);
    return;
  }
  for (int32_t i = 0; i < response->results_count; i++) {
    const struct describe_configs_response_result *result = &response->results[i];
    struct alter_mirror_request_topic *topic = find_topic(sync, result->resource_name);
    sync->has_config_failure |= result->error_code != ERR_NONE;
    if (topic && result->error_code)
      refuse_topic(sync, topic, result->error_code,
                   arena_format(&sync->task.arena, "The source answers %s for the configs of %s.",
                                error_name(result->error_code), topic->name));
    else if (topic)
      choose_topic_configs(sync->options.source, result, topic, &sync->history->skipped_keys,
                           &sync->task.arena);
  }
  tell_controller(sync);
}

static void ask_for_configs(struct topic_sync *sync) {
  struct describe_configs_request request = {
      .resources =
          WIRE_NEW(&sync->task.arena, describe_configs_request_resource, sync->alter.topics_count),
      .resources_count = sync->alter.topics_count};
  for (int32_t i = 0; i < request.resources_count; i++)
    request.resources[i] = (struct describe_configs_request_resource){
        RESOURCE_TOPIC, sync->alter.topics[i].name, NULL, WIRE_NULL};
  ask_source(sync, &describe_configs_api, &request, on_configs);
}

/* ---- Second: loops, refused before the topic here is made read-only as well ---- */

static void refuse_loop(struct topic_sync *sync, struct alter_mirror_request_topic *topic,
                        const struct find_mirror_loops_response_topic *loop) {
  struct arena *arena = &sync->task.arena;
  const char *copier =
      text_equal(loop->cluster_id, sync->options.source->config.source_cluster_id)
          ? "The source"
          : arena_format(arena, "Cluster %s, which feeds the source,", loop->cluster_id);
  refuse_topic(sync, topic, ERR_INVALID_MIRROR,
               arena_format(arena, "%s copies topic %s from here. Stop its mirror %s first.",
                            copier, topic->name, loop->mirror_name));
}

/* Apache Kafka has no mirrors, and cannot be asked. */
static void on_loops(void *context, const struct reply *reply) {
  struct topic_sync *sync = ((struct task_call *)context)->task;
  const struct find_mirror_loops_response *response = reply->response;
  if (!response && reply->error != ERR_UNSUPPORTED_VERSION) {
    fail_to_reach(sync, reply);
    return;
  }
  for (int32_t i = 0; response && i < response->topics_count; i++) {
    const struct find_mirror_loops_response_topic *loop = &response->topics[i];
    struct alter_mirror_request_topic *topic =
        loop->cluster_id && loop->mirror_name ? find_topic(sync, loop->name) : NULL;
    if (topic && sync->options.filter)
      refuse_loop(sync, topic, loop);
    else if (topic) /* it was deleted here, and only its copy is left */
      drop_topic(sync, topic);
  }
  ask_for_configs(sync);
}

/* A refresh begins to copy only the topics that are not here. */
static void ask_for_loops(struct topic_sync *sync) {
  const struct image *image = sync->task.context->image;
  struct find_mirror_loops_request request = {
      .cluster_id = image->cluster_id,
      .topics = ARENA_NEW(&sync->task.arena, const char *, sync->alter.topics_count),
      /* A silent cluster further up must leave time for the start itself. */
      .timeout_ms = min_i32(task_time_left_ms(&sync->task) / 2, LOOP_SEARCH_MS)};
  for (int32_t i = 0; i < sync->alter.topics_count; i++)
    if (sync->options.filter || !image_topic(image, sync->alter.topics[i].name))
      request.topics[request.topics_count++] = sync->alter.topics[i].name;
  if (request.topics_count > 0)
    ask_source(sync, &find_mirror_loops_api, &request, on_loops);
  else
    ask_for_configs(sync);
}

/* ---- First: which topics ---- */

static bool is_selected(const struct topic_sync *sync,
                        const struct metadata_response_topic *topic) {
  const struct source *source = sync->options.source;
  if (!topic->name || topic->error_code || topic->is_internal || topic_is_internal(topic->name))
    return false;
  if (sync->options.filter)
    return name_filter_passes(sync->options.filter, topic->name);
  const struct image_topic *local = image_topic(sync->task.context->image, topic->name);
  if (local)
    return text_equal(local->mirror_name, source->mirror_name) &&
           local->mirror_desired != DESIRED_STOPPED;
  return name_filter_passes(&source->config.topics, topic->name);
}

static void on_metadata(void *context, const struct reply *reply) {
  struct topic_sync *sync = ((struct task_call *)context)->task;
  const struct metadata_response *response = reply->response;
  struct arena *arena = &sync->task.arena;
  struct error error;
  if (!response) {
    fail_to_reach(sync, reply);
    return;
  }
  if (source_check_cluster(sync->options.source, response, &error)) {
    finish(sync, error.code, error.message);
    return;
  }
  sync->alter.topics = WIRE_NEW(arena, alter_mirror_request_topic, response->topics_count);
  sync->result.topics = WIRE_NEW(arena, topic_outcome, response->topics_count);
  for (int32_t i = 0; i < response->topics_count; i++) {
    const struct metadata_response_topic *topic = &response->topics[i];
    if (is_selected(sync, topic))
      sync->alter.topics[sync->alter.topics_count++] =
          (struct alter_mirror_request_topic){.name = arena_text(arena, topic->name),
                                              .topic_id = topic->topic_id,
                                              .partition_count = topic->partitions_count};
  }
  ask_for_loops(sync);
}

struct task *topic_sync_refresh(const struct topic_sync_options *options,
                                struct topic_sync_history *history) {
  struct topic_sync *sync = task_new(options->source->context, sizeof *sync, options->timeout_ms);
  sync->task.release = release;
  sync->options = *options;
  sync->history = history ? history : &sync->own_history;
  ask_source(sync, &metadata_api, &(struct metadata_request){.topics_count = WIRE_NULL},
             on_metadata);
  return &sync->task;
}

struct task *topic_sync_start(const struct topic_sync_options *options) {
  return topic_sync_refresh(options, NULL);
}
