#include "broker/mirror/mirrored.h"

#include "broker/log/log.h"
#include "broker/log/log_salvage.h"
#include "broker/mirror/ruling.h"
#include "broker/mirror/state_store.h"

enum { FIRST_PAUSE_MS = 20, MAX_PAUSE_MS = 500 };

const struct image_topic *mirrored_topic(const struct mirrored *mirrored) {
  return image_topic_by_id(mirrored->context->image, mirrored->key.topic_id);
}

const struct image_partition_mirror *mirrored_facts(const struct mirrored *mirrored) {
  return &mirrored_topic(mirrored)->partitions[mirrored->key.index].mirror;
}

static void report(const struct mirrored *mirrored, struct event event) {
  const struct partition_status *status = mirrored->status;
  event.mirror = mirrored->source->mirror_name;
  event.topic = status->topic;
  event.topic_id = &status->topic_id;
  event.partition = status->index;
  event.epoch = status->leader_epoch;
  env_emit(mirrored->context->env, &event);
}

static void report_state(struct mirrored *mirrored, int from, int to) {
  report(mirrored,
         (struct event){.type = EVENT_MIRROR_STATE,
                        .offset = log_end_offset(mirrored->status->log),
                        .from = mirror_state_name(from),
                        .to = mirror_state_name(to),
                        .reason = to == MIRROR_FAILED ? mirrored->failure.message : NULL});
}

void mirrored_report_step(const struct mirrored *mirrored, const char *step) {
  int64_t offset = log_end_offset(mirrored->status->log);
  report(mirrored, (struct event){.type = EVENT_MIRROR_STEP, .offset = offset, .to = step});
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
  if (mirrored->stored.state == MIRROR_FAILED)
    failure_take_over(mirrored, &mirrored->stored);
  mirrored->missed_offset = mirrored->stored.missed_offset;
  mirrored->missed_end_offset = mirrored->stored.missed_end_offset;
  progress_take_over(mirrored, &mirrored->stored);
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
  if (ENV_PERTURB(mirrored->context->env, "mirror.store-answer-lost", 4))
    response = NULL;
  /* A write whose reply was lost has moved the state epoch, and the next must know. */
  if (response && (!response->error_code || response->error_code == ERR_FENCED_STATE_EPOCH))
    mirrored->writing.state_epoch = mirrored->stored.state_epoch = response->state_epoch;
  mirrored->is_store_in_doubt = !response || response->error_code;
  if (mirrored->is_store_in_doubt) {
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
  if (mirrored->stored.state == MIRROR_FAILED && mirrored->failure.has_given_up &&
      !mirrored->failure.is_unstored)
    report(mirrored,
           (struct event){.type = EVENT_MIRROR_GAVE_UP, .reason = mirrored->failure.message});
  if (ENV_PERTURB(mirrored->context->env, "mirror.late-next-step", 2))
    mirrored_advance_later(mirrored);
  else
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
  if (value->state != state && mirror_state_copies(value->state))
    value->previous_state = value->state;
  if (!mirror_state_copies(value->state) && mirror_state_copies(state))
    mirrored->copying.source_high_watermark = -1; /* until it has fetched again */
  value->state = (int8_t)state;
  value->leader_epoch = mirrored->status->leader_epoch;
  value->retry_attempt = state == MIRROR_FAILED ? mirrored->failure.attempt : 0;
  value->refused_offset = state == MIRROR_FAILED ? mirrored->failure.refused_offset : -1;
  value->refused_end_offset = value->refused_offset < 0 ? -1 : log_end_offset(log);
  value->recovery_count = mirrored_facts(mirrored)->recovery_count;
  value->missed_offset = mirrored->missed_offset;
  value->missed_end_offset = mirrored->missed_end_offset;
  value->progress = mirrored->progress.facts;
  struct write_mirror_states_request request = {
      mirrored->source->mirror_name, mirrored->key.topic_id, mirrored->key.index, *value};
  if (state == MIRROR_FAILED)
    request.state.error_message = mirrored->failure.message;
  send_to_store(mirrored, &write_mirror_states_api, &request, on_written);
  if (state == MIRROR_FAILED && call_is_running(&mirrored->store_call))
    mirrored->failure.is_unstored = false;
  if (state == MIRROR_LOG_ALIGNMENT || state == MIRROR_STOPPING)
    mirrored_report_step(mirrored, "STORE");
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

/* Other cuts lie at the leader's end, and so take nothing that is committed. */
static void order_salvage(struct log *log, struct alter_mirror_partitions_request *request) {
  if (!log_salvage_is_needed(log, request->offset))
    return;
  request->salvage_end = log_end_offset(log);
  request->salvage_epoch = log_last_epoch(log);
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
      .salvage_start = log_start_offset(log), /* also without a salvage: see keep_end() */
  };
  if (action == CUT_TO_ALIGN || action == CUT_TO_REPAIR) {
    struct replaced_tail *replaced = &mirrored->copying.joint.replaced;
    request.reopened_count = offset - first_reopened_offset(mirrored->status->log, offset);
    if (request.reopened_count > 0)
      ENV_PROBE(mirrored->context->env, "mirror.cut-removes-abort-of-stop");
    request.replaced_offset = replaced->offset;
    request.replaced_epochs = replaced->epochs;
    request.replaced_ends = replaced->ends;
    request.replaced_epochs_count = request.replaced_ends_count = replaced->count;
    order_salvage(mirrored->status->log, &request);
  }
  bool is_repeat = call_is_running(&mirrored->controller_call);
  send_to_controller(mirrored, &alter_mirror_partitions_api, &request);
  if (!is_repeat && (action == CUT_TO_ALIGN || action == CUT_TO_STOP || action == COMPLETE_STOP))
    mirrored_report_step(mirrored, action == COMPLETE_STOP ? "COMPLETE" : "CUT");
}

int32_t mirrored_bumped_epoch(const struct mirrored *mirrored, int32_t source_epoch) {
  return (int32_t)min_i64((int64_t)max_i32(mirrored->leader_epoch, source_epoch) + EPOCH_BUMP,
                          INT32_MAX);
}

bool mirrored_needs_bump(const struct mirrored *mirrored) {
  return copying_source_epoch(mirrored) > mirrored->leader_epoch - EPOCH_MARGIN &&
         !env_planted_bug(mirrored->context->env, "mirror-epoch-not-bumped");
}

void mirrored_ask_for_bump(struct mirrored *mirrored, const char *reason) {
  bool is_busy = call_is_running(&mirrored->controller_call);
  /* A bump that is under way serves the later reason as well. */
  if (!is_busy || mirrored->bump_reason)
    mirrored->bump_reason = reason;
  if (is_busy)
    return;
  mirrored->bump_epoch = mirrored_bumped_epoch(mirrored, copying_source_epoch(mirrored));
  struct bump_leader_epochs_request request = {mirrored->context->config->node_id,
                                               mirrored->key.topic_id, mirrored->key.index,
                                               mirrored->leader_epoch, mirrored->bump_epoch};
  send_to_controller(mirrored, &bump_leader_epochs_api, &request);
}

/* ---- Notes ---- */

static bool is_recovery_due(const struct mirrored *mirrored) {
  return mirrored_facts(mirrored)->recovery_count > mirrored->stored.recovery_count;
}

/* Any write counts a recovery as done, so one that is due goes first. */
void mirrored_store_again(struct mirrored *mirrored) {
  if (mirrored->store_step == STORE_OURS && !call_is_running(&mirrored->store_call) &&
      !is_recovery_due(mirrored))
    enter(mirrored, mirrored->stored.state);
}

bool mirrored_note_missed(struct mirrored *mirrored, int64_t offset, int64_t end_offset) {
  const struct mirror_state_value *stored = &mirrored->stored;
  bool adjoins = offset >= stored->missed_offset && offset <= stored->missed_end_offset;
  if (adjoins && end_offset <= stored->missed_end_offset)
    return true;
  mirrored->missed_offset = adjoins ? stored->missed_offset : offset;
  mirrored->missed_end_offset = end_offset;
  mirrored_store_again(mirrored);
  return false;
}

/* ---- Advancing ---- */

/* The state that the metadata orders, or else the stored one. */
static int ordered_state(const struct mirrored *mirrored) {
  int8_t state = mirrored->stored.state;
  bool is_paused = state == MIRROR_PAUSING || state == MIRROR_PAUSED;
  switch (mirrored_topic(mirrored)->mirror_desired) {
  case DESIRED_STOPPED:
    /* A new leader does the stop's work again, until the metadata says that it is complete. */
    return state == MIRROR_STOPPED && mirrored->store_step == STORE_OURS ? state : MIRROR_STOPPING;
  case DESIRED_PAUSED:
    return is_paused ? state : MIRROR_PAUSING;
  default:
    return is_paused || state == MIRROR_UNKNOWN ? mirror_state_left(mirrored) : state;
  }
}

static void run_and_move_on(struct mirrored *mirrored) {
  int next = mirror_state_run(mirrored);
  if (next != mirrored->stored.state)
    enter(mirrored, next);
  else if (mirrored->is_store_in_doubt) /* after the work, which must not wait for a coordinator */
    mirrored_store_again(mirrored);
}

/* An operator can see a failure whose write got no answer, and recover from it. It is then left as
 * any other is, or the events would show a cut that no failure came before. */
static void adopt_recovered_failure(struct mirrored *mirrored) {
  if (!mirrored->is_store_in_doubt || mirrored->writing.state != MIRROR_FAILED ||
      mirrored_facts(mirrored)->recovery_count <= mirrored->writing.recovery_count)
    return;
  ENV_PROBE(mirrored->context->env, "mirror.recovered-from-unconfirmed-failure");
  mirrored->stored = mirrored->writing;
}

void mirrored_advance(struct mirrored *mirrored) {
  if (!mirrored->status->is_leader || call_is_running(&mirrored->store_call))
    return;
  if (mirrored->store_step == STORE_UNREAD) {
    read_state(mirrored);
    return;
  }
  adopt_recovered_failure(mirrored);
  int8_t state = mirrored->stored.state;
  enum mirror_desired_state desired = mirrored_topic(mirrored)->mirror_desired;
  if ((state == MIRROR_STOPPING || state == MIRROR_STOPPED) && desired != DESIRED_STOPPED)
    return; /* a later leader stored it, and our metadata is behind */
  int ordered = ordered_state(mirrored);
  if (desired != DESIRED_MIRRORING || is_recovery_due(mirrored))
    failure_forget(mirrored);
  if (ordered != state)
    enter(mirrored, ordered);
  else if (is_recovery_due(mirrored))
    enter(mirrored, state == MIRROR_FAILED ? mirror_state_left(mirrored) : state);
  else if (mirrored->failure.is_unstored)
    enter(mirrored, MIRROR_FAILED);
  else if (mirrored->store_step != STORE_OURS)
    enter(mirrored, state); /* which also fences the last leader's late writes */
  else
    run_and_move_on(mirrored);
}

/* A partition that is not fetching learns the source's epoch from the metadata alone. */
static void on_source_refreshed(void *context, bool is_refresh) {
  struct mirrored *mirrored = context;
  struct source_route route;
  bool rests = mirrored->stored.state == MIRROR_PAUSED || mirrored->stored.state == MIRROR_FAILED;
  if (is_refresh && rests && mirrored->copying.step == COPY_IDLE && mirrored->status->is_leader &&
      mirrored_needs_bump(mirrored) &&
      !source_locate(mirrored->source, mirrored->status, &route, NULL))
    mirrored_ask_for_bump(mirrored, "periodic");
}

static void on_pause_over(void *context) {
  mirrored_advance(context);
}

void mirrored_update(struct mirrored *mirrored) {
  progress_configure(mirrored);
  if (mirrored->leader_epoch != mirrored->status->leader_epoch) {
    /* The epoch may have come with a cut, which changes the log. */
    if (mirrored_facts(mirrored)->last_cut_epoch > mirrored->leader_epoch)
      copying_reset(mirrored);
    if (mirrored->bump_reason && mirrored->status->leader_epoch >= mirrored->bump_epoch)
      report(mirrored, (struct event){.type = EVENT_MIRROR_EPOCH_BUMPED,
                                      .previous = mirrored->leader_epoch,
                                      .reason = mirrored->bump_reason});
    mirrored->bump_reason = NULL;
    mirrored->leader_epoch = mirrored->status->leader_epoch;
    mirrored->pause_count = 0;
    call_cancel(&mirrored->controller_call);
  }
  if (mirrored_topic(mirrored)->mirror_desired != DESIRED_MIRRORING)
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
  failure_init(mirrored);
  copying_init(mirrored);
  progress_init(mirrored);
  mirrored->refresh_watcher =
      (struct source_watcher){.on_news = on_source_refreshed, .context = mirrored};
  source_watch(source, &mirrored->refresh_watcher, mirrored->status->topic);
  return mirrored;
}

void mirrored_free(struct mirrored *mirrored) {
  struct env *env = mirrored->context->env;
  copying_reset(mirrored);
  progress_free(mirrored);
  source_unwatch(mirrored->source, &mirrored->copying.watcher);
  source_unwatch(mirrored->source, &mirrored->refresh_watcher);
  call_cancel(&mirrored->store_call);
  call_cancel(&mirrored->controller_call);
  commit_waiter_cancel(&mirrored->stopping.waiter);
  log_job_cancel(&mirrored->stopping.sync);
  env_timer_stop(env, &mirrored->pause);
  failure_free(mirrored);
  free(mirrored);
}
