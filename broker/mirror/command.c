#include "broker/mirror/command.h"

#include "broker/controller/errand.h"

enum { MAX_TIMEOUT_MS = 600000, STEP_MARGIN_MS = 200 };

static void stop_watching(struct command *command) {
  if (command->is_ready)
    quorum_unwatch(command->task.context->quorum, &command->watcher);
  command->is_ready = NULL;
}

static void release(void *task) {
  struct command *command = task;
  stop_watching(command);
  env_timer_stop(command->task.context->env, &command->timer);
  cluster_client_free(command->source);
  properties_free(&command->configs);
  name_filter_free(&command->filter);
}

/* A start's response and a stop's have the same fields. */
#define TOPICS_RESPONSE                                                                            \
  {                                                                                                \
    0, outcome->error_code, outcome->error_message, outcome->topics, outcome->topics_count,        \
        command->warnings, command->warning_count                                                  \
  }

static void respond(struct command *command) {
  const struct alter_mirror_response *outcome = &command->outcome;
  struct create_cluster_mirror_response created = {0, outcome->error_code, outcome->error_message};
  struct confirm_metadata_response confirmed = {0, outcome->error_code, outcome->error_message};
  struct start_mirror_topics_response started = TOPICS_RESPONSE;
  struct stop_mirror_topics_response stopped = TOPICS_RESPONSE;
  if (command->request->api == &start_mirror_topics_api)
    request_respond(command->request, &started);
  else if (command->request->api == &stop_mirror_topics_api)
    request_respond(command->request, &stopped);
  else if (command->request->api == &confirm_metadata_api)
    request_respond(command->request, &confirmed);
  else
    request_respond(command->request, &created);
}

void command_finish(struct command *command) {
  respond(command);
  task_free(command->subtask);
  task_free(command);
}

void command_fail(struct command *command, const struct error *error) {
  command->outcome.error_code = error->code;
  command->outcome.error_message = error->message;
  command_finish(command);
}

static void on_deadline(void *context) {
  struct command *command = context;
  struct error error;
  error_set(&error, ERR_REQUEST_TIMED_OUT, "Timed out waiting for %s.", command->awaited);
  if (command->on_timeout)
    command->on_timeout(command);
  command_fail(command, &error);
}

struct command *command_new(struct mirror_registry *registry, struct request *request,
                            const char *mirror_name, int32_t timeout_ms) {
  timeout_ms = min_i32(timeout_ms, MAX_TIMEOUT_MS);
  struct command *command = task_new(&registry->context, sizeof *command, timeout_ms);
  command->task.release = release;
  command->registry = registry;
  command->request = request;
  command->mirror_name = mirror_name;
  command->awaited = "the source";
  command->timer = env_timer_of(on_deadline, command);
  env_timer_start(registry->context.env, &command->timer, timeout_ms);
  return command;
}

int32_t command_step_ms(const struct command *command) {
  return max_i32(task_time_left_ms(&command->task) - STEP_MARGIN_MS, 1);
}

bool command_take_outcome(struct command *command, const struct alter_mirror_response *outcome) {
  if (outcome->error_code == ERR_FENCED_STATE_EPOCH) {
    command_begin(command, command->plan);
    return false;
  }
  command->outcome = *(struct alter_mirror_response *)wire_copy(&alter_mirror_response_type,
                                                                outcome, &command->task.arena);
  if (outcome->error_code)
    command_finish(command);
  return !outcome->error_code;
}

static void on_controller_reply(void *context, const struct reply *reply) {
  struct command *command = ((struct task_call *)context)->task;
  if (!reply->response)
    on_deadline(command);
  else if (command_take_outcome(command, reply->response))
    command->next(command);
}

void command_ask_controller(struct command *command, struct alter_mirror_request *request,
                            command_step next) {
  const struct mirror_context *context = command->task.context;
  request->mirror_name = command->mirror_name;
  command->next = next;
  command->awaited = "the cluster's controller";
  struct exchange exchange =
      task_exchange(&command->task, &alter_mirror_api, request, on_controller_reply, NULL);
  errand_send(context->env, context->quorum, &exchange, task_handle(&exchange));
}

static void on_image(void *context, const struct image_changes *changes) {
  struct command *command = context;
  if (!command->is_ready(command))
    return;
  stop_watching(command);
  command->next(command);
}

void command_await_image(struct command *command, bool (*is_ready)(const struct command *command),
                         const char *awaited, command_step next) {
  command->is_ready = is_ready;
  command->awaited = awaited;
  command->next = next;
  command->watcher = (struct quorum_watcher){.on_image = on_image, .context = command};
  quorum_watch(command->task.context->quorum, &command->watcher);
  on_image(command, NULL);
}

bool command_knows_mirror(const struct command *command) {
  const struct image *image = command->task.context->image;
  return image->end_offset >= command->outcome.metadata_offset &&
         image_mirror(image, command->mirror_name);
}

/* A request that was stalled on its way arrives with its connection's end right behind it. */
static void run_plan(struct command *command) {
  if (!request_is_abandoned(command->request)) {
    command->request_id =
        image_mirror(command->task.context->image, command->mirror_name)->request_id;
    command->plan(command);
    return;
  }
  ENV_PROBE(command->task.context->env, "mirror.command-abandoned");
  request_end_silently(command->request);
  task_free(command);
}

static void catch_up(struct command *command) {
  command_await_image(command, command_knows_mirror, OWN_METADATA, run_plan);
}

void command_begin(struct command *command, command_step plan) {
  if (!*command->mirror_name) {
    command_fail(command, &(struct error){ERR_UNKNOWN_CLUSTER_MIRROR, "The mirror has no name."});
    return;
  }
  command->plan = plan;
  command_ask_controller(command, &(struct alter_mirror_request){.action = MIRROR_CHECK}, catch_up);
}
