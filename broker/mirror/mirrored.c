#include "broker/mirror/mirrored.h"

#include "broker/log/log.h"
#include "broker/mirror/state_store.h"

enum { FIRST_PAUSE_MS = 20, MAX_PAUSE_MS = 500, PRUNE_CHECK_MS = 5000 };

const struct image_topic *mirrored_topic(const struct mirrored *mirrored) {
  return image_topic_by_id(mirrored->context->image, mirrored->key.topic_id);
}

const struct image_partition_mirror *mirrored_facts(const struct mirrored *mirrored) {
  return &mirrored_topic(mirrored)->partitions[mirrored->key.index].mirror;
}

static void report_state(struct mirrored *mirrored, int from, int to) {
  const struct partition_status *status = mirrored->status;
  env_emit(mirrored->context->env,
           &(struct event){.type = EVENT_MIRROR_STATE,
                           .mirror = mirrored->source->mirror_name,
                           .topic = status->topic,
                           .topic_id = &status->topic_id,
                           .partition = status->index,
                           .epoch = status->leader_epoch,
                           .offset = log_end_offset(status->log),
                           .from = mirror_state_name(from),
                           .to = mirror_state_name(to),
                           .reason = to == MIRROR_FAILED ? mirrored->failure.message : NULL});
}

void mirrored_report_stopped(struct mirrored *mirrored) {
  report_state(mirrored, MIRROR_STOPPING, MIRROR_STOPPED);
}

void mirrored_advance_later(struct mirrored *mirrored) {
  struct env *env = mirrored->context->env;
  env_timer_start(env, &mirrored->pause,
                  env_backoff_ms(env, FIRST_PAUSE_MS, MAX_PAUSE_MS, mirrored->pause_count++));
}

/* ---- The coordinator ---- */

static void send_to_store(struct mirrored *mirrored, const struct wire_api *api,
                          const void *request, reply_callback on_reply) {
  struct mirror_state_key key = {mirrored->source->mirror_name, mirrored->key.topic_id,
                                 mirrored->key.index};
  struct exchange exchange = {
      .api = api,
      .request = request,
      .timeout_ms =
          (int32_t)min_i64(2LL * mirrored->context->config->mirror_write_timeout_ms, INT32_MAX),
      .on_reply = on_reply,
      .context = mirrored};
  if (!state_store_send(mirrored->context, key, &exchange, &mirrored->store_call))
    mirrored_advance_later(mirrored);
}

static void on_read(void *context, const struct reply *reply) {
  struct mirrored *mirrored = context;
  const struct read_mirror_states_response *response = reply->response;
  if (!response || response->error_code) {
    mirrored_advance_later(mirrored);
    return;
  }
  mirrored->store_step = STORE_READ;
  mirrored->stored = mirror_state_value_default;
  /* What was stored before the latest start is of another run. */
  if (response->state.leader_epoch >= mirrored->start_epoch)
    mirrored->stored = response->state;
  mirrored->stored.state_epoch = response->state.state_epoch;
  if (mirrored->stored.state == MIRROR_FAILED) {
    text_replace(&mirrored->failure.message, mirrored->stored.error_message);
    mirrored->failure.attempt = mirrored->stored.retry_attempt;
  }
  mirrored->stored.error_message = NULL;
  mirrored_advance(mirrored);
}

static void read_state(struct mirrored *mirrored) {
  struct read_mirror_states_request request = {mirrored->source->mirror_name,
                                               mirrored->key.topic_id, mirrored->key.index};
  send_to_store(mirrored, &read_mirror_states_api, &request, on_read);
}

static void on_written(void *context, const struct reply *reply) {
  struct mirrored *mirrored = context;
  const struct write_mirror_states_response *response = reply->response;
  /* A write whose reply was lost has moved the state epoch, and the next must know. */
  if (response && (!response->error_code || response->error_code == ERR_FENCED_STATE_EPOCH))
    mirrored->writing.state_epoch = mirrored->stored.state_epoch = response->state_epoch;
  if (!response || response->error_code) {
    mirrored->failure.is_unstored |= mirrored->writing.state == MIRROR_FAILED;
    mirrored_advance_later(mirrored);
    return;
  }
  int8_t from = mirrored->stored.state;
  bool is_news = from != mirrored->writing.state || mirrored->store_step != STORE_OURS ||
                 mirrored->writing.retry_attempt == NOT_RETRIED;
  mirrored->stored = mirrored->writing;
  mirrored->store_step = STORE_OURS;
  mirrored->pause_count = 0;
  if (is_news && mirrored->stored.state != MIRROR_STOPPED)
    report_state(mirrored, from, mirrored->stored.state);
  mirrored_advance(mirrored);
}

static void enter(struct mirrored *mirrored, int state) {
  const struct log *log = mirrored->status->log;
  struct mirror_state_value *value = &mirrored->writing;
  *value = mirrored->stored;
  ASSERT(mirror_state_may_enter(value->state, state));
  /* Only at first: later the log ends with what the stop itself wrote. */
  if (state == MIRROR_STOPPING && value->state != MIRROR_STOPPING &&
      value->state != MIRROR_STOPPED && mirrored_facts(mirrored)->aligned) {
    value->last_mirror_epoch = log_last_epoch(log);
    value->last_mirror_offset = log_end_offset(log);
  }
  if (value->state != state)
    value->previous_state = value->state;
  value->state = (int8_t)state;
  value->leader_epoch = mirrored->status->leader_epoch;
  value->retry_attempt = state == MIRROR_FAILED ? mirrored->failure.attempt : 0;
  struct write_mirror_states_request request = {
      mirrored->source->mirror_name, mirrored->key.topic_id, mirrored->key.index, *value};
  if (state == MIRROR_FAILED)
    request.state.error_message = mirrored->failure.message;
  send_to_store(mirrored, &write_mirror_states_api, &request, on_written);
  if (call_is_running(&mirrored->store_call))
    mirrored->failure.is_unstored = false;
}

/* ---- The controller ---- */

static void on_decided(void *context, const struct reply *reply) {
  struct mirrored *mirrored = context;
  /* Usually the metadata brings the result sooner. Asking twice does no harm. */
  mirrored->pause_count = max_i32(mirrored->pause_count, 3);
  mirrored_advance_later(mirrored);
}

static void send_to_controller(struct mirrored *mirrored, const struct wire_api *api,
                               const void *request) {
  struct exchange exchange = {.api = api,
                              .request = request,
                              .timeout_ms = mirrored->context->config->request_timeout_ms,
                              .on_reply = on_decided,
                              .context = mirrored};
  if (!call_is_running(&mirrored->controller_call))
    controller_channel_send(mirrored->context->controller, &exchange, &mirrored->controller_call);
}

void mirrored_ask_controller(struct mirrored *mirrored, enum mirror_partition_action action,
                             int64_t offset, int32_t min_leader_epoch) {
  const struct log *log = mirrored->status->log;
  if (action <= CUT_TO_STOP) {
    copying_pause(mirrored);
    mirrored->cut_asked_in_epoch = mirrored->leader_epoch;
  }
  struct alter_mirror_partitions_request request = {
      .action = (int8_t)action,
      .broker_id = mirrored->context->config->node_id,
      .topic_id = mirrored->key.topic_id,
      .partition_index = mirrored->key.index,
      .leader_epoch = mirrored->leader_epoch,
      .min_leader_epoch = min_leader_epoch,
      .offset = offset,
      .last_epoch = offset > log_start_offset(log) ? log_epoch_at(log, offset - 1) : LOG_NO_EPOCH,
  };
  send_to_controller(mirrored, &alter_mirror_partitions_api, &request);
}

int32_t mirrored_bumped_epoch(const struct mirrored *mirrored, int32_t source_epoch) {
  return (int32_t)min_i64((int64_t)max_i32(mirrored->leader_epoch, source_epoch) + EPOCH_BUMP,
                          INT32_MAX);
}

void mirrored_ask_for_bump(struct mirrored *mirrored, int32_t source_epoch) {
  struct bump_leader_epochs_request request = {
      mirrored->context->config->node_id, mirrored->key.topic_id, mirrored->key.index,
      mirrored->leader_epoch, mirrored_bumped_epoch(mirrored, source_epoch)};
  send_to_controller(mirrored, &bump_leader_epochs_api, &request);
}

/* ---- Failing ---- */

static void on_retry_due(void *context) {
  struct mirrored *mirrored = context;
  mirrored->failure.is_retry_due = true;
  mirrored_advance(mirrored);
}

void mirrored_fail(struct mirrored *mirrored, bool is_retried, const char *format, ...) {
  const struct broker_config *config = mirrored->context->config;
  struct env *env = mirrored->context->env;
  struct failure *failure = &mirrored->failure;
  struct buffer message = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&message, format, arguments);
  va_end(arguments);
  free(failure->message);
  failure->message = buffer_text(&message);
  copying_reset(mirrored);
  failure->is_unstored = true;
  failure->is_retry_due = false;
  failure->source_epoch = source_leader_epoch(mirrored->source, mirrored->status);
  failure->recovery_count = mirrored->source->recovery_count;
  if (!is_retried) {
    failure->attempt = NOT_RETRIED;
  } else if (config->mirror_retry_max_attempts < 0 ||
             failure->attempt < config->mirror_retry_max_attempts) {
    env_timer_start(env, &failure->retry_timer,
                    env_backoff_ms(env, config->mirror_retry_initial_backoff_ms,
                                   config->mirror_retry_max_backoff_ms, failure->attempt++));
    source_poll_soon(mirrored->source);
  }
  mirrored_advance(mirrored);
}

/* ---- The states' work. Each returns the state to enter next, or its own. ---- */

static bool source_epoch_is_near(const struct mirrored *mirrored) {
  return copying_source_epoch(mirrored) > mirrored->leader_epoch - EPOCH_MARGIN &&
         !env_planted_bug(mirrored->context->env, "mirror-epoch-not-bumped");
}

static int run_alignment(struct mirrored *mirrored) {
  if (mirrored_facts(mirrored)->aligned)
    return MIRROR_EPOCH_FENCING;
  if (copying_prove(mirrored))
    mirrored_ask_controller(mirrored, CUT_TO_ALIGN, mirrored->copying.joint.offset, 0);
  return MIRROR_LOG_ALIGNMENT;
}

static int run_fencing(struct mirrored *mirrored) {
  if (!source_epoch_is_near(mirrored))
    return MIRROR_MIRRORING;
  mirrored_ask_for_bump(mirrored, copying_source_epoch(mirrored));
  return MIRROR_EPOCH_FENCING;
}

static void prune_cuts(struct mirrored *mirrored) {
  const struct image_partition_mirror *facts = mirrored_facts(mirrored);
  bool has_spent_cut = facts->cuts.count > MAX_KEPT_CUTS;
  for (size_t i = 0; i < facts->cuts.count; i++)
    has_spent_cut |= !facts->cuts.items[i].limits_commits;
  if (has_spent_cut && partition_all_replicas_fetched(mirrored->partition))
    mirrored_ask_controller(mirrored, PRUNE_CUTS, 0, 0);
  else if (has_spent_cut)
    env_timer_ensure(mirrored->context->env, &mirrored->pause, PRUNE_CHECK_MS);
}

static int run_mirroring(struct mirrored *mirrored) {
  int64_t end_offset = log_end_offset(mirrored->status->log);
  if (mirrored->copying.blocking_epoch > mirrored->leader_epoch)
    return MIRROR_EPOCH_FENCING;
  /* A follower may be ahead of a new leader, with batches that the source has since replaced by
   * others of the same epoch. Only a cut makes it drop them. */
  if (mirrored_facts(mirrored)->last_cut_epoch <= mirrored->leader_since_epoch ||
      mirrored->cut_asked_in_epoch == mirrored->leader_epoch) {
    bool repairs =
        mirrored->copying.step == COPY_PROVEN && mirrored->copying.joint.offset < end_offset;
    mirrored_ask_controller(mirrored, repairs ? CUT_TO_REPAIR : CUT_TO_SEAL,
                            repairs ? mirrored->copying.joint.offset : end_offset, 0);
  } else if (copying_prove(mirrored)) {
    copying_fetch(mirrored);
    if (source_epoch_is_near(mirrored))
      mirrored_ask_for_bump(mirrored, copying_source_epoch(mirrored));
    else
      prune_cuts(mirrored);
  }
  return MIRROR_MIRRORING;
}

/* A retry leaves FAILED only once the source has answered, so the state does not flap. */
static int run_failed(struct mirrored *mirrored) {
  if (!mirrored->failure.is_retry_due || !copying_prove(mirrored))
    return MIRROR_FAILED;
  return mirrored->stored.previous_state;
}

static int run_state(struct mirrored *mirrored) {
  switch (mirrored->stored.state) {
  case MIRROR_LOG_ALIGNMENT:
    return run_alignment(mirrored);
  case MIRROR_EPOCH_FENCING:
    return run_fencing(mirrored);
  case MIRROR_MIRRORING:
    return run_mirroring(mirrored);
  case MIRROR_FAILED:
    return run_failed(mirrored);
  case MIRROR_STOPPING:
    return stopping_run(mirrored) ? MIRROR_STOPPED : MIRROR_STOPPING;
  default:
    mirrored_ask_controller(mirrored, COMPLETE_STOP, 0, 0);
    return MIRROR_STOPPED;
  }
}

static void run_and_move_on(struct mirrored *mirrored) {
  int next = run_state(mirrored);
  if (next != mirrored->stored.state)
    enter(mirrored, next);
}

/* The state that a new leader stores first, which also fences the last leader's late writes. */
static int resumed_state(struct mirrored *mirrored) {
  struct failure *failure = &mirrored->failure;
  int32_t max_attempts = mirrored->context->config->mirror_retry_max_attempts;
  failure->is_retry_due =
      failure->attempt != NOT_RETRIED && (max_attempts < 0 || failure->attempt < max_attempts);
  return mirrored->stored.state == MIRROR_UNKNOWN ? MIRROR_LOG_ALIGNMENT : mirrored->stored.state;
}

void mirrored_advance(struct mirrored *mirrored) {
  if (!mirrored->status->is_leader || call_is_running(&mirrored->store_call))
    return;
  if (mirrored->store_step == STORE_UNREAD) {
    read_state(mirrored);
    return;
  }
  int8_t state = mirrored->stored.state;
  bool is_resuming = mirrored->store_step != STORE_OURS;
  bool is_stopping = state == MIRROR_STOPPING || state == MIRROR_STOPPED;
  bool must_stop = mirrored_topic(mirrored)->mirror_desired == DESIRED_STOPPED;
  if (is_stopping && !must_stop)
    return; /* a later leader stored it, and our metadata is behind */
  if (must_stop && (!is_stopping || is_resuming))
    enter(mirrored, MIRROR_STOPPING);
  else if (is_resuming)
    enter(mirrored, resumed_state(mirrored));
  else if (!must_stop && mirrored->failure.is_unstored)
    enter(mirrored, MIRROR_FAILED);
  else
    run_and_move_on(mirrored);
}

static void on_pause_over(void *context) {
  mirrored_advance(context);
}

void mirrored_update(struct mirrored *mirrored) {
  if (mirrored->leader_epoch != mirrored->status->leader_epoch) {
    /* The epoch may have come with a cut, which changes the log. */
    if (mirrored_facts(mirrored)->last_cut_epoch > mirrored->leader_epoch)
      copying_reset(mirrored);
    mirrored->leader_epoch = mirrored->status->leader_epoch;
    mirrored->pause_count = 0;
    call_cancel(&mirrored->controller_call);
  }
  if (mirrored_topic(mirrored)->mirror_desired == DESIRED_STOPPED)
    copying_reset(mirrored);
  mirrored_advance(mirrored);
}

struct mirrored *mirrored_new(struct mirror_context *context, struct source *source,
                              struct partition *partition) {
  struct mirrored *mirrored = NEW(struct mirrored);
  mirrored->context = context;
  mirrored->source = source;
  mirrored->partition = partition;
  mirrored->status = partition_status(partition);
  mirrored->key = (struct mirrored_key){mirrored->status->topic_id, mirrored->status->index};
  mirrored->start_epoch = mirrored_facts(mirrored)->start_epoch;
  mirrored->leader_since_epoch =
      mirrored_topic(mirrored)->partitions[mirrored->key.index].leader_since_epoch;
  mirrored->leader_epoch = mirrored->status->leader_epoch;
  mirrored->cut_asked_in_epoch = -1;
  mirrored->pause = env_timer_of(on_pause_over, mirrored);
  mirrored->failure.retry_timer = env_timer_of(on_retry_due, mirrored);
  copying_init(mirrored);
  return mirrored;
}

void mirrored_free(struct mirrored *mirrored) {
  struct env *env = mirrored->context->env;
  copying_reset(mirrored);
  source_unwatch(mirrored->source, &mirrored->copying.watcher);
  call_cancel(&mirrored->store_call);
  call_cancel(&mirrored->controller_call);
  commit_waiter_cancel(&mirrored->stopping.waiter);
  log_job_cancel(&mirrored->stopping.sync);
  env_timer_stop(env, &mirrored->pause);
  env_timer_stop(env, &mirrored->failure.retry_timer);
  free(mirrored->failure.message);
  free(mirrored);
}
