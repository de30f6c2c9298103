/* The requests that go through the controller. Each reads from its handler upwards. */
#include "broker/metadata/topic_config.h"
#include "broker/mirror/command.h"
#include "broker/mirror/handlers.h"
#include "broker/mirror/offset_sync.h"
#include "broker/mirror/topic_sync.h"
#include "broker/net/access.h"

enum {
  SOURCE_ATTEMPT_MS = 5000,
  /* A stop is for when the source is gone, so it waits only a quarter of this for a first answer.
   */
  LAST_OFFSET_SYNC_MS = 6000,
};

static const struct image *image_of(const struct command *command) {
  return command->task.context->image;
}

static struct source *source_of(const struct command *command) {
  return registry_mirror(command->registry, command->mirror_name)->source;
}

static const char *joined(struct arena *arena, const char *first, const char **patterns,
                          int32_t count) {
  for (int32_t i = 0; i < count; i++)
    first = first && *first ? arena_format(arena, "%s,%s", first, patterns[i]) : patterns[i];
  return first;
}

/* If its sender may not do this to the mirror, fails the command and returns true. */
static bool is_refused(struct command *command, enum acl_operation operation) {
  if (request_may(command->request, operation, ACL_MIRROR, command->mirror_name))
    return false;
  struct error error;
  error_set(&error, ERR_CLUSTER_MIRROR_AUTHORIZATION_FAILED, "%s lacks %s on mirror %s.",
            command->request->principal, acl_operation_name(operation), command->mirror_name);
  command_fail(command, &error);
  return true;
}

/* ---- Confirm ---- */

static bool has_caught_up(const struct command *command) {
  return image_of(command)->end_offset >= command->outcome.metadata_offset;
}

static void await_catching_up(struct command *command) {
  command_await_image(command, has_caught_up, OWN_METADATA, command_finish);
}

/* Another cluster's mirror asks this, and is no more than a reader here. */
void handle_confirm_metadata(void *part, struct request *request) {
  const struct confirm_metadata_request *asked = request->body;
  struct command *command = command_new(part, request, "", asked->timeout_ms);
  if (request_may_on_any(request, ACL_READ, ACL_TOPIC))
    command_ask_controller(command, &(struct alter_mirror_request){.action = MIRROR_CHECK},
                           await_catching_up);
  else
    command_fail(command,
                 &(struct error){ERR_TOPIC_AUTHORIZATION_FAILED, "The sender may read no topic."});
}

/* ---- Create ---- */

static void await_mirror(struct command *command) {
  command_await_image(command, command_knows_mirror, OWN_METADATA, command_finish);
}

static void create(struct command *command) {
  const struct create_cluster_mirror_request *asked = command->request->body;
  struct error error;
  if (text_equal(properties_get(&command->configs, SOURCE_CLUSTER_ID_KEY),
                 image_of(command)->cluster_id)) {
    error_set(&error, ERR_INVALID_MIRROR,
              "A cluster cannot mirror itself. Send this to the destination, with the source "
              "in " BOOTSTRAP_SERVERS_KEY ".");
    command_fail(command, &error);
    return;
  }
  struct alter_mirror_request request = {.action = MIRROR_CREATE, .request_id = asked->request_id};
  if (uuid_is_zero(request.request_id))
    request.request_id = env_random_uuid(command->task.context->env);
  alter_mirror_set_configs(&request, &command->configs, &command->task.arena);
  command_ask_controller(command, &request, await_mirror);
}

static void on_source_metadata(void *context, const struct reply *reply) {
  struct command *command = ((struct task_call *)context)->task;
  const struct metadata_response *response = reply->response;
  if (response && response->cluster_id) {
    properties_set(&command->configs, SOURCE_CLUSTER_ID_KEY, response->cluster_id);
    create(command);
    return;
  }
  struct error error;
  error_set(&error, ERR_MIRROR_SOURCE_NOT_AVAILABLE, "The source at %s does not answer: %s.",
            properties_get(&command->configs, BOOTSTRAP_SERVERS_KEY),
            response ? "it has no cluster id yet" : reply->reason);
  command_fail(command, &error);
}

static void ask_source_for_its_id(struct command *command) {
  struct credentials *credentials = credentials_load(&command->configs, NULL);
  command->source = cluster_client_new(
      command->task.context->env,
      &(struct cluster_client_options){.bootstrap_servers =
                                           properties_get(&command->configs, BOOTSTRAP_SERVERS_KEY),
                                       .client_id = "mirror-admin",
                                       .credentials = credentials,
                                       .request_timeout_ms = SOURCE_ATTEMPT_MS});
  credentials_release(credentials);
  struct exchange exchange = task_exchange(&command->task, &metadata_api, &metadata_request_default,
                                           on_source_metadata, NULL);
  exchange.timeout_ms = command_step_ms(command);
  cluster_client_send(command->source, &(struct destination){.kind = TO_ANY_BROKER}, &exchange,
                      task_handle(&exchange));
}

static error_code check_creation(const struct command *command, struct error *error) {
  if (topic_name_check(command->mirror_name, NULL))
    return error_set(error, ERR_INVALID_MIRROR,
                     "A mirror's name takes up to 249 letters, digits, '.', '_' and '-', not '%s'.",
                     command->mirror_name);
  struct mirror_config config;
  error_code code = mirror_config_load(&config, &command->configs, error);
  mirror_config_free(&config);
  return code;
}

void handle_create_mirror(void *part, struct request *request) {
  const struct create_cluster_mirror_request *asked = request->body;
  struct command *command = command_new(part, request, asked->mirror_name, asked->timeout_ms);
  if (is_refused(command, ACL_CREATE))
    return;
  for (int32_t i = 0; i < asked->configs_count; i++)
    properties_set(&command->configs, asked->configs[i].name, asked->configs[i].value);
  struct error error;
  if (check_creation(command, &error))
    command_fail(command, &error);
  else if (properties_get(&command->configs, SOURCE_CLUSTER_ID_KEY))
    create(command);
  else
    ask_source_for_its_id(command);
}

/* ---- Start ---- */

static bool topics_are_started(const struct command *command) {
  for (int32_t i = 0; i < command->outcome.topics_count; i++) {
    const struct image_topic *topic =
        image_topic(image_of(command), command->outcome.topics[i].name);
    if (!command->outcome.topics[i].error_code &&
        (!topic || !topic->mirror_name || topic->mirror_desired == DESIRED_STOPPED))
      return false;
  }
  return true;
}

static void on_topics_started(void *context, const struct alter_mirror_response *outcome) {
  struct command *command = context;
  command->subtask = NULL;
  if (command_take_outcome(command, outcome))
    command_await_image(command, topics_are_started, OWN_METADATA, command_finish);
}

/* Adds the patterns that the stored list lacks, so that repeating a start does not grow it. */
static void extend_patterns(struct command *command, const char *key, const char *stored,
                            const char **patterns, int32_t count) {
  struct text_list known = pattern_split(stored);
  for (int32_t i = 0; i < count; i++) {
    bool is_known = false;
    for (size_t k = 0; k < known.count; k++)
      is_known |= text_equal(known.items[k], patterns[i]);
    if (!is_known)
      stored = joined(&command->task.arena, stored, &patterns[i], 1);
  }
  properties_set(&command->configs, key, stored);
  text_list_free(&known);
}

static void start(struct command *command) {
  const struct start_mirror_topics_request *asked = command->request->body;
  struct source *source = source_of(command);
  const char *stored = source->config.topics_include;
  const char *include =
      joined(&command->task.arena, NULL, asked->topic_patterns, asked->topic_patterns_count);
  /* The first start's patterns replace the default, which would discover everything. */
  bool replaces = include && !image_mirror(image_of(command), command->mirror_name)->discovers;
  extend_patterns(command, TOPICS_INCLUDE_KEY, replaces ? NULL : stored, asked->topic_patterns,
                  asked->topic_patterns_count);
  extend_patterns(command, TOPICS_EXCLUDE_KEY, source->config.topics_exclude,
                  asked->exclude_patterns, asked->exclude_patterns_count);
  name_filter_free(&command->filter);
  struct error error;
  if (pattern_list_add(&command->filter.include, include ? include : stored, &error) ||
      pattern_list_add(&command->filter.exclude,
                       properties_get(&command->configs, TOPICS_EXCLUDE_KEY), &error)) {
    command_fail(command, &error);
    return;
  }
  command->awaited = "the source";
  command->subtask = topic_sync_start(
      &(struct topic_sync_options){source, &command->filter, &command->configs, command->request_id,
                                   command_step_ms(command), on_topics_started, command});
}

void handle_start_mirror_topics(void *part, struct request *request) {
  const struct start_mirror_topics_request *asked = request->body;
  struct command *command = command_new(part, request, asked->mirror_name, asked->timeout_ms);
  if (!is_refused(command, ACL_ALTER))
    command_begin(command, start);
}

/* ---- Stop ---- */

/* The topic's first partition that is not writable, or -1. */
static int32_t first_read_only(const struct image_topic *topic) {
  for (int32_t i = 0; topic && i < topic->partition_count; i++)
    if (topic->partitions[i].mirror.read_only)
      return i;
  return -1;
}

static bool topics_are_writable(const struct command *command) {
  for (int32_t i = 0; i < command->outcome.topics_count; i++)
    if (!command->outcome.topics[i].error_code &&
        first_read_only(image_topic(image_of(command), command->outcome.topics[i].name)) >= 0)
      return false;
  return image_of(command)->end_offset >= command->outcome.metadata_offset;
}

static const char *obstacle(const struct command *command, const struct image_topic *topic,
                            int32_t index) {
  const struct image_partition *partition = &topic->partitions[index];
  struct topic_config config = topic_config_of(command->task.context->config, &topic->configs);
  if (partition->leader == NO_NODE)
    return "has no leader";
  if (partition->isr.count < topic_config_min_isr(&config, partition->replicas.count))
    return "has fewer replicas in sync than min.insync.replicas";
  return "is waiting for its replicas or for the mirror coordinator";
}

static void explain_unstopped(struct command *command) {
  for (int32_t i = 0; i < command->outcome.topics_count; i++) {
    struct topic_outcome *answer = &command->outcome.topics[i];
    const struct image_topic *topic = image_topic(image_of(command), answer->name);
    int32_t index = first_read_only(topic);
    if (answer->error_code || index < 0)
      continue;
    answer->error_code = ERR_REQUEST_TIMED_OUT;
    answer->error_message =
        arena_format(&command->task.arena, "Partition %d %s. The stop goes on by itself.", index,
                     obstacle(command, topic, index));
  }
}

static void await_writable(struct command *command) {
  command->on_timeout = explain_unstopped;
  command_await_image(command, topics_are_writable, "the topics to become writable",
                      command_finish);
}

static bool is_chosen(const struct command *command, const struct image_topic *topic) {
  return text_equal(topic->mirror_name, command->mirror_name) &&
         (command->filter.include.compiled.count == 0 ||
          pattern_list_matches(&command->filter.include, topic->name));
}

static void stop(struct command *command) {
  const struct image *image = image_of(command);
  struct alter_mirror_request request = {.action = MIRROR_STOP_ALL,
                                         .request_id = command->request_id};
  if (command->filter.include.compiled.count > 0) {
    request.action = MIRROR_STOP;
    request.topics =
        WIRE_NEW(&command->task.arena, alter_mirror_request_topic, HASH_COUNT(image->topics));
    HASH_EACH (const struct image_topic, topic, image->topics)
      if (is_chosen(command, topic))
        request.topics[request.topics_count++].name = topic->name;
  }
  if (request.action == MIRROR_STOP && request.topics_count == 0) {
    struct error error;
    error_set(&error, ERR_TOPIC_NOT_IN_CLUSTER_MIRROR, "No topic of mirror %s matches.",
              command->mirror_name);
    command_fail(command, &error);
    return;
  }
  command_ask_controller(command, &request, await_writable);
}

static void warn(struct command *command, const char *warning) {
  command->warnings[command->warning_count++] = warning;
  env_warn(command->task.context->env, "stopping mirror %s: %s", command->mirror_name, warning);
}

static void on_last_offset_sync(void *context, const struct offset_sync_outcome *outcome) {
  struct command *command = context;
  command->subtask = NULL;
  if (outcome->has_gaps)
    warn(command,
         "Not all group offsets could be copied once more. Groups may read records again.");
  if (outcome->active_groups)
    warn(command, arena_format(&command->task.arena,
                               "These groups have members here, and so keep their own offsets: %s.",
                               outcome->active_groups));
  command->plan = stop; /* or stops that run side by side would each wait for the source again */
  stop(command);
}

/* Before the stop, since afterwards the log's end would include what is written here. */
static void sync_and_stop(struct command *command) {
  bool any_running = false;
  HASH_EACH (const struct image_topic, topic, image_of(command)->topics)
    any_running |= is_chosen(command, topic) && topic->mirror_desired == DESIRED_MIRRORING;
  int32_t timeout_ms = min_i32(LAST_OFFSET_SYNC_MS, task_time_left_ms(&command->task) / 2);
  if (any_running)
    command->subtask = offset_sync_start(&(struct offset_sync_options){
        source_of(command), timeout_ms, on_last_offset_sync, command});
  else
    stop(command);
}

void handle_stop_mirror_topics(void *part, struct request *request) {
  const struct stop_mirror_topics_request *asked = request->body;
  struct command *command = command_new(part, request, asked->mirror_name, asked->timeout_ms);
  if (is_refused(command, ACL_ALTER))
    return;
  const char *patterns =
      joined(&command->task.arena, NULL, asked->topic_patterns, asked->topic_patterns_count);
  struct error error;
  if (pattern_list_add(&command->filter.include, patterns, &error))
    command_fail(command, &error);
  else
    command_begin(command, sync_and_stop);
}
