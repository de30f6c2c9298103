/* Start and stop, and a source's confirmation. Each reads from its handler upwards. */
#include "broker/metadata/topic_config.h"
#include "broker/mirror/command.h"
#include "broker/mirror/handlers.h"
#include "broker/mirror/offset_sync.h"
#include "broker/mirror/sync_commands.h"
#include "broker/mirror/sync_holds.h"
#include "broker/mirror/topic_sync.h"
#include "broker/net/access.h"

/* ---- Confirm ---- */

static void await_catching_up(struct command *command) {
  command_await_image(command, command_has_caught_up, OWN_METADATA, command_finish);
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

/* ---- Start ---- */

static bool topics_are_started(const struct command *command) {
  for (int32_t i = 0; i < command->outcome.topics_count; i++) {
    const struct image_topic *topic =
        image_topic(command_image(command), command->outcome.topics[i].name);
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
      stored = patterns_joined(&command->task.arena, stored, &patterns[i], 1);
  }
  properties_set(&command->configs, key, stored);
  text_list_free(&known);
}

bool command_set_start_filter(struct command *command,
                              const struct start_mirror_topics_request *asked) {
  struct source *source = command_source(command);
  const char *stored = source->config.topics_include;
  const char *include = patterns_joined(&command->task.arena, NULL, asked->topic_patterns,
                                        asked->topic_patterns_count);
  /* The first start's patterns replace the default, which would discover everything. */
  const struct image_mirror *mirror = image_mirror(command_image(command), command->mirror_name);
  bool replaces = include && mirror && !mirror->discovers;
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
    return false;
  }
  return true;
}

static void start(struct command *command) {
  const struct start_mirror_topics_request *asked = command->request->body;
  if (!command_set_start_filter(command, asked))
    return;
  command->awaited = "the source";
  command->subtask = topic_sync_start(&(struct topic_sync_options){
      command_source(command), &command->filter, &command->configs, command->request_id,
      command_step_ms(command), on_topics_started, command, .needs_fence = asked->needs_fence});
}

void handle_start_mirror_topics(void *part, struct request *request) {
  const struct start_mirror_topics_request *asked = request->body;
  struct command *command = command_new(part, request, asked->mirror_name, asked->timeout_ms);
  if (!command_is_refused(command, ACL_ALTER))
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
        first_read_only(image_topic(command_image(command), command->outcome.topics[i].name)) >= 0)
      return false;
  return command_image(command)->end_offset >= command->outcome.metadata_offset;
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
    const struct image_topic *topic = image_topic(command_image(command), answer->name);
    int32_t index = first_read_only(topic);
    if (answer->error_code || index < 0)
      continue;
    answer->error_code = ERR_REQUEST_TIMED_OUT;
    answer->error_message =
        arena_format(&command->task.arena, "Partition %d %s. The stop goes on by itself.", index,
                     obstacle(command, topic, index));
  }
}

void command_await_writable(struct command *command, command_step next) {
  command->on_timeout = explain_unstopped;
  command_await_image(command, topics_are_writable, "the topics to become writable", next);
}

/* Failing the waiting writes instead would save none: their retries are acknowledged at once. */
static void withdraw_holds(struct command *command) {
  if (sync_holds_are_wanted(image_mirror(command_image(command), command->mirror_name)))
    command_warn(command, "A stop withdraws this sync mirror's holds. A source that is up then "
                          "acknowledges the writes and commits that were waiting, though this "
                          "cluster may lack them. --promote is the way that loses nothing.");
  sync_withdraw(command, command_finish);
}

static void await_writable(struct command *command) {
  command_await_writable(command, withdraw_holds);
}

static void stop(struct command *command) {
  struct alter_mirror_request request = {.action = MIRROR_STOP_ALL};
  if (command_names_topics(command))
    request.action = MIRROR_STOP;
  if (!command_names_topics(command) || command_list_topics(command, &request))
    command_ask_to_change(command, &request, await_writable);
}

static void warn(struct command *command, const char *warning) {
  command_warn(command, warning);
  env_warn(command->task.context->env, "stopping mirror %s: %s", command->mirror_name, warning);
}

static bool is_to_stop(void *context, const struct image_topic *topic) {
  return command_chooses(context, topic) && topic->mirror_desired != DESIRED_STOPPED;
}

static bool stops_any(struct command *command) {
  HASH_EACH (const struct image_topic, topic, command_image(command)->topics)
    if (is_to_stop(command, topic))
      return true;
  return false;
}

static bool overtakes_promotion(struct command *command) {
  HASH_EACH (const struct image_topic, topic, command_image(command)->topics)
    if (is_to_stop(command, topic) && topic->promotion == PROMOTION_BEGUN)
      return true;
  return false;
}

static void on_last_offset_sync(void *context, const struct offset_sync_outcome *outcome) {
  struct command *command = context;
  command->subtask = NULL;
  if (outcome->has_gaps)
    warn(command,
         "Not all group offsets could be copied once more. Groups may read records again.");
  if (outcome->active_groups)
    warn(command,
         arena_format(&command->task.arena, ACTIVE_GROUPS_WARNING, outcome->active_groups));
  if (overtakes_promotion(command))
    warn(command, "A promotion had begun. Its fence stays until it is released at the source, or "
                  "the source mirrors the topics back.");
  command->plan = stop; /* or stops that run side by side would each wait for the source again */
  stop(command);
}

/* Before the stop, since afterwards the log's end would include what is written here. */
static void sync_and_stop(struct command *command) {
  int32_t timeout_ms = min_i32(LAST_OFFSET_SYNC_MS, task_time_left_ms(&command->task) / 2);
  if (stops_any(command))
    command->subtask = offset_sync_start(
        &(struct offset_sync_options){command_source(command), timeout_ms, on_last_offset_sync,
                                      command, .is_to_stop = is_to_stop});
  else
    on_last_offset_sync(command, &(struct offset_sync_outcome){0});
}

void handle_stop_mirror_topics(void *part, struct request *request) {
  const struct stop_mirror_topics_request *asked = request->body;
  struct command *command = command_new(part, request, asked->mirror_name, asked->timeout_ms);
  command_begin_on_topics(command, asked->topic_patterns, asked->topic_patterns_count,
                          sync_and_stop);
}
