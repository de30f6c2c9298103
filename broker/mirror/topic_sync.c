#include "broker/mirror/topic_sync.h"

#include "broker/controller/errand.h"
#include "broker/controller/mirrors.h"
#include "broker/mirror/config_choice.h"
#include "broker/mirror/states.h"
#include "broker/mirror/task.h"

enum { SOURCE_ATTEMPT_MS = 5000, MAX_CHAIN_LENGTH = 16 };

/* How far one topic has been followed up its chain of mirrors. */
struct trail {
  const char *topic;
  const char *cluster_id; /* the next to ask, or NULL at the chain's end */
  const char *servers;
  int32_t length;
};

struct topic_sync {
  struct task task;
  struct topic_sync_options options;
  struct alter_mirror_request alter;   /* the topics that go to the controller */
  struct alter_mirror_response result; /* begins with those that do not */
  struct trail *trails;
  int32_t trail_count;
  struct cluster_client *upstream; /* a cluster behind the source */
  struct topic_sync_history *history;
  struct topic_sync_history own_history; /* of a start */
  bool has_config_failure;
};

static void release(void *task) {
  struct topic_sync *sync = task;
  cluster_client_free(sync->upstream);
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
  sync->history->metadata_failures +=
      !sync->has_config_failure && (code || has_failed_topic(&sync->result));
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

static void refuse_topic(struct topic_sync *sync, struct alter_mirror_request_topic *topic,
                         error_code code, const char *message) {
  sync->result.topics[sync->result.topics_count++] =
      (struct topic_outcome){topic->name, code, message};
  size_t after = (size_t)(&sync->alter.topics[--sync->alter.topics_count] - topic);
  memmove(topic, topic + 1, after * sizeof *topic);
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
  sync->alter.request_id = options->request_id;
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

static const struct describe_cluster_mirrors_response_mirror *
mirror_copying(const struct describe_cluster_mirrors_response *response, const char *topic) {
  for (int32_t m = 0; response && m < response->mirrors_count; m++) {
    const struct describe_cluster_mirrors_response_mirror *mirror = &response->mirrors[m];
    for (int32_t p = 0; p < mirror->partitions_count; p++)
      if (text_equal(mirror->partitions[p].topic_name, topic) &&
          !text_equal(mirror->partitions[p].state, mirror_state_name(MIRROR_STOPPED)))
        return mirror;
  }
  return NULL;
}

static void refuse_loop(struct topic_sync *sync, const struct trail *trail, const char *mirror) {
  struct arena *arena = &sync->task.arena;
  struct alter_mirror_request_topic *topic = find_topic(sync, trail->topic);
  const char *copier =
      trail->length == 0
          ? "The source"
          : arena_format(arena, "The cluster at %s, which feeds the source,", trail->servers);
  if (topic)
    refuse_topic(sync, topic, ERR_INVALID_MIRROR,
                 arena_format(arena, "%s copies topic %s from here. Stop its mirror %s first.",
                              copier, topic->name, mirror));
}

static void extend_trail(struct topic_sync *sync, struct trail *trail,
                         const struct describe_cluster_mirrors_response_mirror *mirror) {
  const struct image *image = sync->task.context->image;
  trail->cluster_id = NULL;
  if (!mirror)
    return;
  if (text_equal(mirror->source_cluster_id, image->cluster_id)) {
    refuse_loop(sync, trail, mirror->mirror_name);
  } else if (image_topic(image, trail->topic) && ++trail->length < MAX_CHAIN_LENGTH &&
             mirror->source_bootstrap &&
             !cluster_client_check_bootstrap(mirror->source_bootstrap, NULL)) {
    trail->cluster_id = arena_text(&sync->task.arena, mirror->source_cluster_id);
    trail->servers = arena_text(&sync->task.arena, mirror->source_bootstrap);
  }
}

static void ask_upstream(struct topic_sync *sync, struct trail *trail);

/* Takes one cluster's mirrors. It may have none, or be too old for them, or be out of reach. */
static void follow_trails(struct topic_sync *sync, const char *cluster_id,
                          const struct describe_cluster_mirrors_response *response) {
  struct trail *open = NULL;
  for (int32_t i = 0; i < sync->trail_count; i++) {
    struct trail *trail = &sync->trails[i];
    if (text_equal(trail->cluster_id, cluster_id))
      extend_trail(sync, trail, mirror_copying(response, trail->topic));
    if (trail->cluster_id)
      open = trail;
  }
  if (open)
    ask_upstream(sync, open);
  else
    ask_for_configs(sync);
}

static void on_upstream_mirrors(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  follow_trails(call->task, ((const struct trail *)call->subject)->cluster_id, reply->response);
}

static void ask_upstream(struct topic_sync *sync, struct trail *trail) {
  cluster_client_free(sync->upstream);
  sync->upstream =
      cluster_client_new(sync->task.context->env,
                         &(struct cluster_client_options){.bootstrap_servers = trail->servers,
                                                          .client_id = "mirror-admin",
                                                          .request_timeout_ms = SOURCE_ATTEMPT_MS});
  struct describe_cluster_mirrors_request request = {0};
  struct exchange exchange = task_exchange(&sync->task, &describe_cluster_mirrors_api, &request,
                                           on_upstream_mirrors, trail);
  /* Its silence must leave time for the start itself. */
  exchange.timeout_ms = min_i32(exchange.timeout_ms / 2 + 1, 2 * SOURCE_ATTEMPT_MS);
  cluster_client_send(sync->upstream, &(struct destination){.kind = TO_ANY_BROKER}, &exchange,
                      task_handle(&exchange));
}

static void on_source_mirrors(void *context, const struct reply *reply) {
  struct topic_sync *sync = ((struct task_call *)context)->task;
  if (!reply->response && reply->error != ERR_UNSUPPORTED_VERSION) {
    fail_to_reach(sync, reply);
    return;
  }
  const char *source_id = sync->options.source->config.source_cluster_id;
  sync->trail_count = sync->alter.topics_count;
  sync->trails = ARENA_NEW(&sync->task.arena, struct trail, sync->trail_count);
  for (int32_t i = 0; i < sync->trail_count; i++)
    sync->trails[i] = (struct trail){.topic = sync->alter.topics[i].name, .cluster_id = source_id};
  follow_trails(sync, source_id, reply->response);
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
  struct describe_cluster_mirrors_request request = {0};
  if (sync->options.filter)
    ask_source(sync, &describe_cluster_mirrors_api, &request, on_source_mirrors);
  else
    ask_for_configs(sync);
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
