/* Pause, resume and recover. The controller decides, and the command then asks the coordinators
 * until every partition has followed. A recovery also asks them first, for what has failed. */
#include "broker/mirror/command.h"
#include "broker/mirror/handlers.h"
#include "broker/mirror/state_store.h"

enum { FIRST_POLL_MS = 20, MAX_POLL_MS = 500, READ_TIMEOUT_MS = 3000 };

/* ---- Surveys ---- */

struct surveyed {
  int32_t topic_number; /* in the command's outcome */
  struct mirror_state_key key;
  bool is_done;
  struct mirror_state_value state; /* without its message */
};

typedef bool (*state_test)(const struct image_topic *topic,
                           const struct image_partition_mirror *facts,
                           const struct mirror_state_value *state);

/* Reads the state of each partition of the command's topics, again and again until it passes. */
struct survey {
  struct task task;
  struct command *command;
  state_test passes;
  void (*done)(struct command *command, const struct survey *survey);
  VECTOR(struct surveyed) partitions;
  int32_t round_count;
  struct env_timer timer;
};

static void release(void *task) {
  struct survey *survey = task;
  env_timer_stop(survey->task.context->env, &survey->timer);
  free(survey->partitions.items);
}

static void end_call(struct survey *survey) {
  struct env *env = survey->task.context->env;
  if (!task_call_ended(&survey->task))
    return;
  for (size_t i = 0; i < survey->partitions.count; i++)
    if (!survey->partitions.items[i].is_done) {
      env_timer_start(env, &survey->timer,
                      env_backoff_ms(env, FIRST_POLL_MS, MAX_POLL_MS, survey->round_count++));
      return;
    }
  survey->command->subtask = NULL;
  survey->command->on_timeout = NULL;
  survey->done(survey->command, survey);
  task_free(survey);
}

/* NULL if the partition has left the mirror or is to stop, so that there is nothing to wait for. */
static const struct image_topic *running_topic(const struct survey *survey,
                                               const struct mirror_state_key *key) {
  const struct image_topic *topic = image_topic_by_id(survey->task.context->image, key->topic_id);
  return image_partition(topic, key->partition_index) &&
                 text_equal(topic->mirror_name, key->mirror_name) &&
                 topic->mirror_desired != DESIRED_STOPPED
             ? topic
             : NULL;
}

static void on_state(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct surveyed *partition = call->subject;
  const struct read_mirror_states_response *response = reply->response;
  const struct image_topic *topic = running_topic(call->task, &partition->key);
  if (topic && response && !response->error_code) {
    const struct image_partition_mirror *facts =
        &topic->partitions[partition->key.partition_index].mirror;
    bool is_current = response->state.leader_epoch >= facts->start_epoch;
    partition->state = is_current ? response->state : mirror_state_value_default;
    partition->state.error_message = NULL;
    partition->is_done = ((struct survey *)call->task)->passes(topic, facts, &partition->state);
  }
  end_call(call->task);
}

static void ask_coordinators(void *context) {
  struct survey *survey = context;
  survey->task.calls = NULL; /* the last round's have all ended */
  arena_reset(&survey->task.arena);
  survey->task.running_count = 1;
  for (size_t i = 0; i < survey->partitions.count; i++) {
    struct surveyed *partition = &survey->partitions.items[i];
    struct mirror_state_key key = partition->key;
    partition->is_done |= !running_topic(survey, &key);
    if (partition->is_done)
      continue;
    struct read_mirror_states_request request = {key.mirror_name, key.topic_id,
                                                 key.partition_index};
    struct exchange exchange =
        task_exchange(&survey->task, &read_mirror_states_api, &request, on_state, partition);
    exchange.timeout_ms = min_i32(exchange.timeout_ms, READ_TIMEOUT_MS);
    survey->task.running_count +=
        state_store_send(survey->task.context, key, &exchange, task_handle(&exchange));
  }
  end_call(survey);
}

static void explain_timeout(struct command *command) {
  const struct survey *survey = (const struct survey *)command->subtask;
  for (size_t i = 0; i < survey->partitions.count; i++) {
    const struct surveyed *partition = &survey->partitions.items[i];
    struct topic_outcome *answer = &command->outcome.topics[partition->topic_number];
    if (partition->is_done || answer->error_code)
      continue;
    answer->error_code = ERR_REQUEST_TIMED_OUT;
    answer->error_message = arena_format(
        &command->task.arena, "Partition %d is %s, and waits for its leader or its coordinator.",
        partition->key.partition_index, mirror_state_name(partition->state.state));
  }
}

static void survey_start(struct command *command, state_test passes,
                         void (*done)(struct command *command, const struct survey *survey)) {
  struct mirror_context *context = command->task.context;
  struct survey *survey = task_new(context, sizeof *survey, task_time_left_ms(&command->task));
  survey->task.release = release;
  survey->command = command;
  survey->passes = passes;
  survey->done = done;
  for (int32_t t = 0; t < command->outcome.topics_count; t++) {
    const struct image_topic *topic = image_topic(context->image, command->outcome.topics[t].name);
    for (int32_t i = 0; topic && i < topic->partition_count; i++)
      *VECTOR_PUSH(&survey->partitions) = (struct surveyed){
          t, {command->mirror_name, topic->id, i}, false, mirror_state_value_default};
  }
  survey->timer = env_timer_of(ask_coordinators, survey);
  env_timer_start(context->env, &survey->timer, 0);
  command->subtask = &survey->task;
  command->awaited = "the partitions' leaders and coordinators";
  command->on_timeout = explain_timeout;
}

/* ---- What all three end with ---- */

/* It is judged by the metadata, so a later command that says otherwise ends the wait too. */
static bool has_followed(const struct image_topic *topic,
                         const struct image_partition_mirror *facts,
                         const struct mirror_state_value *state) {
  if (topic->mirror_desired == DESIRED_PAUSED)
    return state->state == MIRROR_PAUSED;
  return state->state != MIRROR_PAUSING && state->state != MIRROR_PAUSED &&
         state->recovery_count >= facts->recovery_count;
}

static void finish(struct command *command, const struct survey *survey) {
  command_finish(command);
}

static void await_partitions(struct command *command) {
  survey_start(command, has_followed, finish);
}

static void await_decision(struct command *command) {
  command_await_image(command, command_sees_change, OWN_METADATA, await_partitions);
}

/* ---- Pause and resume ---- */

static void steer(struct command *command, enum mirror_action on_some, enum mirror_action on_all) {
  struct alter_mirror_request request = {
      .action = (int8_t)(command_names_topics(command) ? on_some : on_all)};
  if (!command_names_topics(command) || command_list_topics(command, &request))
    command_ask_to_change(command, &request, await_decision);
}

static void pause_topics(struct command *command) {
  steer(command, MIRROR_PAUSE, MIRROR_PAUSE_ALL);
}

static void resume_topics(struct command *command) {
  steer(command, MIRROR_RESUME, MIRROR_RESUME_ALL);
}

void handle_pause_mirror_topics(void *part, struct request *request) {
  const struct pause_mirror_topics_request *asked = request->body;
  command_begin_on_topics(command_new(part, request, asked->mirror_name, asked->timeout_ms),
                          asked->topic_patterns, asked->topic_patterns_count, pause_topics);
}

void handle_resume_mirror_topics(void *part, struct request *request) {
  const struct resume_mirror_topics_request *asked = request->body;
  command_begin_on_topics(command_new(part, request, asked->mirror_name, asked->timeout_ms),
                          asked->topic_patterns, asked->topic_patterns_count, resume_topics);
}

/* ---- Recover ---- */

/* A repeat of a recovery that took effect only waits: what has failed since has no consent. */
static void ask_to_recover(struct command *command) {
  const struct recover_mirror_topics_request *asked = command->request->body;
  struct alter_mirror_request *request = &command->decision;
  request->next_request_id = asked->request_id;
  if (!uuid_equal(asked->request_id, command->request_id)) {
    command_ask_to_change(command, request, await_decision);
    return;
  }
  ENV_PROBE(command->task.context->env, "mirror.recovery-repeated");
  command->outcome.topics = WIRE_NEW(&command->task.arena, topic_outcome, request->topics_count);
  command->outcome.topics_count = request->topics_count;
  for (int32_t i = 0; i < request->topics_count; i++)
    command->outcome.topics[i].name = request->topics[i].name;
  await_partitions(command);
}

static void add_failure(struct command *command, const struct surveyed *partition) {
  struct alter_mirror_request_topic *topic = &command->decision.topics[partition->topic_number];
  if (!topic->failures)
    topic->failures =
        WIRE_NEW(&command->task.arena, alter_mirror_request_failure, topic->partition_count);
  topic->failures[topic->failures_count++] =
      (struct alter_mirror_request_failure){partition->key.partition_index, partition->state};
}

static void on_failures_known(struct command *command, const struct survey *survey) {
  struct alter_mirror_request *request = &command->decision;
  for (size_t i = 0; i < survey->partitions.count; i++)
    if (survey->partitions.items[i].state.state == MIRROR_FAILED)
      add_failure(command, &survey->partitions.items[i]);
  int32_t kept = 0;
  for (int32_t i = 0; i < request->topics_count; i++)
    if (request->topics[i].failures_count > 0)
      request->topics[kept++] = request->topics[i];
  request->topics_count = kept;
  command->outcome.topics_count = 0;
  /* Asking again could consent to a failure that this very recovery has brought to light. */
  command_begin(command, ask_to_recover);
}

static bool is_any_state(const struct image_topic *topic,
                         const struct image_partition_mirror *facts,
                         const struct mirror_state_value *state) {
  return true;
}

static void find_failures(struct command *command) {
  struct alter_mirror_request *request = &command->decision;
  request->action = MIRROR_RECOVER;
  if (!command_list_topics(command, request))
    return;
  command->outcome.topics = WIRE_NEW(&command->task.arena, topic_outcome, request->topics_count);
  command->outcome.topics_count = request->topics_count;
  for (int32_t i = 0; i < request->topics_count; i++) {
    struct alter_mirror_request_topic *topic = &request->topics[i];
    command->outcome.topics[i].name = topic->name;
    topic->partition_count = image_topic(command_image(command), topic->name)->partition_count;
  }
  survey_start(command, is_any_state, on_failures_known);
}

void handle_recover_mirror_topics(void *part, struct request *request) {
  const struct recover_mirror_topics_request *asked = request->body;
  command_begin_on_topics(command_new(part, request, asked->mirror_name, asked->timeout_ms),
                          asked->topic_patterns, asked->topic_patterns_count, find_failures);
}
