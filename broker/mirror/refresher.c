#include "broker/mirror/refresher.h"

#include "broker/coordinator/coordinator.h"
#include "broker/mirror/offset_sync.h"
#include "broker/mirror/topic_sync.h"

/* RETRY_MS is also how soon a broker notices that it has become the coordinator. */
enum { RETRY_MS = 5000, AFTER_START_MS = 1000, STEP_TIMEOUT_MS = 20000 };

static void wait_until_due(struct refresher *refresher) {
  struct env *env = refresher->source->context->env;
  env_timer_start(env, &refresher->timer, refresher->due_ms - env_now_ms(env));
}

static void run_within(struct refresher *refresher, int64_t delay_ms) {
  int64_t now_ms = env_now_ms(refresher->source->context->env);
  refresher->due_ms = min_i64(refresher->due_ms, now_ms + min_i64(delay_ms, INT32_MAX));
  if (!refresher->is_running)
    wait_until_due(refresher);
}

static void on_offsets_synced(void *context, const struct offset_sync_outcome *outcome) {
  struct refresher *refresher = context;
  bool is_complete = !outcome->has_gaps && !outcome->was_clamped && !outcome->active_groups;
  int64_t interval_ms = refresher->source->context->config->mirror_refresh_interval_ms;
  refresher->is_running = false;
  run_within(refresher,
             is_complete && refresher->is_complete ? interval_ms : min_i64(interval_ms, RETRY_MS));
}

/* The first of the outcome's failures, unless it was also the last time's. */
static void warn_once(struct refresher *refresher, const struct alter_mirror_response *outcome) {
  const char *message = outcome->error_message;
  refresher->is_complete = !outcome->error_code;
  for (int32_t i = 0; i < outcome->topics_count; i++) {
    refresher->is_complete &= !outcome->topics[i].error_code;
    if (!message)
      message = outcome->topics[i].error_message;
  }
  if (message && !text_equal(message, refresher->last_warning))
    env_warn(refresher->source->context->env, "mirror %s cannot refresh its topics: %s",
             refresher->source->mirror_name, message);
  text_replace(&refresher->last_warning, message);
}

static void on_topics_synced(void *context, const struct alter_mirror_response *outcome) {
  struct refresher *refresher = context;
  warn_once(refresher, outcome);
  offset_sync_start(&(struct offset_sync_options){refresher->source, STEP_TIMEOUT_MS,
                                                  on_offsets_synced, refresher});
}

static void on_due(void *context) {
  struct refresher *refresher = context;
  struct source *source = refresher->source;
  struct shard *shard;
  refresher->due_ms = INT64_MAX;
  /* Only a stop of the whole mirror ends discovery, so then nothing is running. */
  const struct image_mirror *mirror = image_mirror(source->context->image, source->mirror_name);
  if (!mirror || !mirror->discovers)
    return;
  if (coordinator_locate(source->context->coordinator, source->mirror_name) !=
          source->context->config->node_id ||
      coordinator_find_shard(source->context->coordinator, source->mirror_name, &shard)) {
    run_within(refresher, min_i64(source->context->config->mirror_refresh_interval_ms, RETRY_MS));
    return;
  }
  refresher->is_running = true;
  topic_sync_start(&(struct topic_sync_options){.source = source,
                                                .timeout_ms = STEP_TIMEOUT_MS,
                                                .done = on_topics_synced,
                                                .context = refresher});
}

void refresher_init(struct refresher *refresher, struct source *source) {
  *refresher = (struct refresher){
      .source = source, .timer = env_timer_of(on_due, refresher), .due_ms = INT64_MAX};
}

void refresher_free(struct refresher *refresher) {
  env_timer_stop(refresher->source->context->env, &refresher->timer);
  free(refresher->last_warning);
}

void refresher_wake(struct refresher *refresher) {
  run_within(refresher, AFTER_START_MS);
}
