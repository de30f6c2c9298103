#include "broker/mirror/dry_run.h"

/* A stop is for when the source is gone, and its dry run should not take long to say so. */
enum { SOURCE_WAIT_MS = 5000, SOURCE_ATTEMPT_MS = 2000 };

void dry_run_warn(struct dry_run *run, const char *format, ...) {
  struct buffer text = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  *VECTOR_PUSH(&run->warnings) = arena_text(&run->task.arena, buffer_text(&text));
  buffer_free(&text);
}

void dry_run_refuse(struct dry_run *run, const char *topic, error_code code, const char *message) {
  struct arena *arena = &run->task.arena;
  *VECTOR_PUSH(&run->refusals) = (struct dry_run_mirror_response_refusal){
      arena_text(arena, topic), code, arena_text(arena, message)};
}

void dry_run_ask_source(struct dry_run *run, struct destination destination,
                        struct exchange exchange) {
  exchange.timeout_ms = min_i32(exchange.timeout_ms, SOURCE_WAIT_MS);
  destination.attempt_timeout_ms = SOURCE_ATTEMPT_MS;
  run->task.running_count++;
  cluster_client_send(run->source->cluster, &destination, &exchange, task_handle(&exchange));
}

/* ---- Last: the answer ---- */

static void drop_untouched(struct dry_run *run) {
  size_t kept = 0;
  for (size_t i = 0; i < run->partitions.count; i++)
    if (!text_equal(run->partitions.items[i].effect, EFFECT_NONE))
      run->partitions.items[kept++] = run->partitions.items[i];
  run->partitions.count = kept;
}

static void respond(struct command *command) {
  struct dry_run *run = (struct dry_run *)command->subtask;
  struct dry_run_mirror_response response = {.error_code = command->outcome.error_code,
                                             .error_message = command->outcome.error_message};
  if (!response.error_code) {
    response = run->response;
    response.refusals = run->refusals.items;
    response.refusals_count = (int32_t)run->refusals.count;
    response.partitions = run->partitions.items;
    response.partitions_count = (int32_t)run->partitions.count;
    response.warnings = run->warnings.items;
    response.warnings_count = (int32_t)run->warnings.count;
  }
  request_respond(command->request, &response);
}

void dry_run_end_call(struct dry_run *run) {
  if (!task_call_ended(&run->task))
    return;
  drop_untouched(run);
  if (run->action == DRY_RUN_PROMOTE)
    dry_run_refuse_failed(run);
  dry_run_list_groups(run);
  command_finish(run->command);
}

/* ---- Third: the gathering ---- */

void dry_run_gather(struct dry_run *run) {
  run->task.running_count = 1;
  run->command->awaited = "the partitions' leaders";
  dry_run_ask_leaders(run);
  if (run->partitions.count > 0)
    dry_run_read_groups(run);
  if (run->source_metadata)
    dry_run_compare_access(run);
  if (run->source_metadata && run->action == DRY_RUN_PROMOTE && run->partitions.count > 0)
    dry_run_check_promotion(run);
  dry_run_end_call(run);
}

/* ---- First: whether the source answers ---- */

static void note_silent_source(struct dry_run *run, error_code code, const char *message) {
  ENV_PROBE(run->task.context->env, "mirror.dry-run-without-source");
  run->response.source_failure = arena_text(&run->task.arena, message);
  if (run->action == DRY_RUN_START || run->action == DRY_RUN_PROMOTE)
    dry_run_refuse(run, NULL, code, message);
}

static void on_source_metadata(void *context, const struct reply *reply) {
  struct dry_run *run = ((struct task_call *)context)->task;
  struct arena *arena = &run->task.arena;
  struct error error;
  if (!reply->response)
    note_silent_source(
        run, error_is_retriable(reply->error) ? ERR_MIRROR_SOURCE_NOT_AVAILABLE : reply->error,
        arena_format(arena, "The source at %s does not answer: %s.",
                     run->source->config.bootstrap_servers, reply->reason));
  else if (source_check_cluster(run->source, reply->response, &error))
    note_silent_source(run, error.code, error.message);
  else
    run->source_metadata = wire_copy(&metadata_response_type, reply->response, arena);
  dry_run_choose_topics(run);
}

static void release(void *task) {
  struct dry_run *run = task;
  env_timer_stop(run->task.context->env, &run->retry_timer);
  cluster_client_free(run->local);
  HASH_CLEAR(hh, run->positions);
  properties_free(&run->active_groups);
  free(run->partitions.items);
  free(run->refusals.items);
  free(run->warnings.items);
}

/* A task may not free another when the node ends, so the command does it. */
static void end(struct command *command) {
  struct dry_run *run = (struct dry_run *)command->subtask;
  respond(command);
  if (!run)
    return;
  task_free(run->topic_sync);
  task_free(run->here.task);
  task_free(run->there.task);
}

static void begin(struct command *command) {
  const struct dry_run_mirror_request *asked = command->request->body;
  struct dry_run *run = task_new(command->task.context, sizeof *run, command_step_ms(command));
  run->task.release = release;
  run->command = command;
  run->action = (enum dry_run_action)asked->action;
  run->source = command_source(command);
  run->response.can_fence = NOT_KNOWN;
  run->response.missing_users_count = run->response.missing_quotas_count = WIRE_NULL;
  command->subtask = &run->task;
  command->awaited = "the source";
  struct metadata_request request = {.topics_count = WIRE_NULL};
  struct exchange exchange =
      task_exchange(&run->task, &metadata_api, &request, on_source_metadata, NULL);
  exchange.timeout_ms = exchange.timeout_ms / 2 + 1;
  dry_run_ask_source(run, (struct destination){.kind = TO_ANY_BROKER}, exchange);
}

/* It takes the right that the command takes, and so also tells whether that would be allowed. */
void handle_dry_run_mirror(void *registry, struct request *request) {
  const struct dry_run_mirror_request *asked = request->body;
  struct command *command = command_new(registry, request, asked->mirror_name, asked->timeout_ms);
  command->respond = end;
  if (asked->action < DRY_RUN_START || asked->action > DRY_RUN_RECOVER)
    command_fail(command,
                 &(struct error){ERR_INVALID_REQUEST,
                                 "Only a start, stop, promotion or recovery has a dry run."});
  else
    command_begin_on_topics(command, asked->topic_patterns, asked->topic_patterns_count, begin);
}
