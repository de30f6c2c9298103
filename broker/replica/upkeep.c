#include "broker/replica/upkeep.h"

#include "broker/log/log_retention.h"
#include "broker/replica/cleaning.h"
#include "broker/replica/commit.h"
#include "broker/replica/fetch_session.h"

/* A longer wait is made in several, so that no clock overflows. */
static const int64_t LONGEST_WAIT_MS = INT32_MAX;

void deadline_advance(struct env *env, struct deadline *deadline, int64_t delay_ms) {
  delay_ms = min_i64(delay_ms, LONGEST_WAIT_MS);
  int64_t due_ms = env_now_ms(env) + delay_ms;
  if (env_timer_is_armed(&deadline->timer) && deadline->due_ms <= due_ms)
    return;
  deadline->due_ms = due_ms;
  env_timer_start(env, &deadline->timer, delay_ms);
}

/* ---- Retention ---- */

static void apply_retention(void *context) {
  struct partition *partition = context;
  const struct topic_config *config = &partition->topic->config;
  struct replicas *replicas = partition->replicas;
  if (!partition->status.is_leader || !config->deletes ||
      (partition->read_only && !partition->upkeep.has_own_retention))
    return;
  int64_t wall_ms = env_wall_ms(replicas->env);
  struct log_expiry expiry = log_find_expired(
      partition->status.log, &(struct log_retention){config->retention_ms, config->retention_bytes,
                                                     partition->status.high_watermark, wall_ms});
  if (expiry.reason && partition_delete_below(partition, expiry.offset, expiry.reason))
    return;
  if (expiry.next_ms < INT64_MAX)
    deadline_advance(replicas->env, &partition->upkeep.retention,
                     max_i64(expiry.next_ms - wall_ms, replicas->config->retention_check_ms));
}

void partition_set_own_retention(struct partition *partition, bool has_own_retention) {
  partition->upkeep.has_own_retention = has_own_retention;
  upkeep_soon(partition);
}

error_code partition_delete_below(struct partition *partition, int64_t offset, const char *reason) {
  struct event event = partition_event(partition, EVENT_LOG_START_RAISED, offset);
  event.previous = log_start_offset(partition->status.log);
  event.reason = reason;
  if (offset <= event.previous)
    return ERR_NONE;
  error_code code = partition_raise_start(partition, offset);
  if (!code)
    env_emit(partition->replicas->env, &event);
  return code;
}

/* ---- Flushing ---- */

static int64_t unflushed_count(const struct partition *partition) {
  const struct log *log = partition->status.log;
  return log_end_offset(log) - log_flushed_offset(log);
}

bool upkeep_must_flush(const struct partition *partition) {
  int64_t limit = partition->topic->config.flush_messages;
  return UNLIKELY(limit < INT64_MAX) && unflushed_count(partition) >= limit;
}

int64_t upkeep_stored_end(const struct partition *partition) {
  const struct log *log = partition->status.log;
  return upkeep_must_flush(partition) ? log_flushed_offset(log) : log_end_offset(log);
}

static void flush(void *context) {
  struct partition *partition = context;
  if (!log_job_is_running(&partition->upkeep.flush_job))
    log_sync(partition->status.log, &partition->upkeep.flush_job);
}

void upkeep_note_append(struct partition *partition) {
  int64_t flush_ms = partition->topic->config.flush_ms;
  if (upkeep_must_flush(partition) || ENV_PERTURB(partition->replicas->env, "log.early-flush", 10))
    flush(partition);
  else if (UNLIKELY(flush_ms < INT64_MAX) && unflushed_count(partition) > 0)
    deadline_advance(partition->replicas->env, &partition->upkeep.flush, flush_ms);
}

static void on_flushed(void *context, error_code result) {
  struct partition *partition = context;
  if (partition_check_storage(partition, result, NULL))
    return;
  upkeep_note_append(partition);
  if (partition->status.is_leader)
    commit_advance(partition);
}

/* ---- The whole ---- */

void upkeep_init(struct partition *partition) {
  partition->upkeep = (struct upkeep){
      .retention.timer = env_timer_of(apply_retention, partition),
      .cleaning.timer = env_timer_of(cleaning_consider, partition),
      .opened_ms = env_wall_ms(partition->replicas->env),
      .flush.timer = env_timer_of(flush, partition),
      .flush_job = {.done = on_flushed, .context = partition},
  };
}

void upkeep_stop(struct partition *partition) {
  struct env *env = partition->replicas->env;
  env_timer_stop(env, &partition->upkeep.retention.timer);
  env_timer_stop(env, &partition->upkeep.flush.timer);
  cleaning_stop(partition);
}

void upkeep_soon(struct partition *partition) {
  struct replicas *replicas = partition->replicas;
  const struct log *log = partition->status.log;
  if (log_start_offset(log) == log_end_offset(log))
    return;
  cleaning_soon(partition);
  if (partition->status.is_leader && partition->topic->config.deletes)
    deadline_advance(replicas->env, &partition->upkeep.retention,
                     ENV_PERTURB_WAIT_MS(replicas->env, "retention.early-check", 20,
                                         replicas->config->retention_check_ms));
  if (ENV_PERTURB(replicas->env, "checkpoint.early", 30))
    env_timer_start(replicas->env, &replicas->checkpoint_timer, 0);
}
