/* Keeps a log's producer state in step with its files. */
#include "broker/log/log_internal.h"
#include "broker/log/log_transactions.h"

/* Kafka's producer.id.expiration.check.interval.ms. */
enum { EXPIRY_INTERVAL_MS = 600000 };

void log_expire_producers(struct log *log) {
  struct env *env = log->folder.env;
  int64_t now_ms = env_now_ms(env);
  if (now_ms < log->next_expiry_ms)
    return;
  log->next_expiry_ms = now_ms + min_i64(EXPIRY_INTERVAL_MS, log->config.producer_expiration_ms);
  producer_state_expire(&log->producers, env_wall_ms(env) - log->config.producer_expiration_ms);
}

error_code log_save_producers(struct log *log, int64_t offset) {
  struct buffer snapshot = {0};
  producer_state_encode(&log->producers, &snapshot);
  error_code result = folder_write(&log->folder, FILE_SNAPSHOT, offset, buffer_bytes(&snapshot));
  buffer_free(&snapshot);
  return result;
}

/* Of those from `*offset` to `max_offset`. Sets `*offset` to where it stands, if any is valid. */
static error_code load_newest_snapshot(struct log *log, int64_t max_offset, int64_t *offset) {
  struct folder_listing listing;
  struct buffer snapshot = {0};
  error_code result = folder_list(&log->folder, &listing);
  for (size_t i = listing.offsets[FILE_SNAPSHOT].count; result == ERR_NONE && i-- > 0;) {
    int64_t candidate = listing.offsets[FILE_SNAPSHOT].items[i];
    if (candidate < *offset || candidate > max_offset)
      continue;
    result = folder_read(&log->folder, FILE_SNAPSHOT, candidate, &snapshot);
    if (result == ERR_NONE && producer_state_decode(&log->producers, buffer_bytes(&snapshot))) {
      *offset = candidate;
      break;
    }
    ENV_PROBE(log->folder.env, "log: damaged producer snapshot");
  }
  buffer_free(&snapshot);
  folder_listing_free(&listing);
  return result;
}

static error_code replay(struct log *log, struct segment *segment, int64_t offset,
                         int64_t limit_offset) {
  struct env *env = log->folder.env;
  struct segment_cursor cursor =
      segment_cursor_at(env, segment, segment_position_before(segment, offset));
  for (const uint8_t *batch;
       (batch = segment_cursor_next_sound(&cursor)) && batch_next_offset(batch) <= limit_offset;) {
    if (batch_last_offset(batch) < offset)
      continue;
    if (segment->aborted.is_unknown)
      producer_state_index_abort(&log->producers, batch, &segment->aborted);
    producer_state_apply(&log->producers, env, batch);
  }
  return segment_cursor_close(&cursor);
}

/* Works out the state at the end of the segment at `index`. Unless that is the active one, it also
 * sees to it that a snapshot stands there. */
static error_code restore_through(struct log *log, size_t index) {
  const struct segment *last = log->segments.items[index];
  int64_t offset = log->segments.items[0]->base_offset;
  producer_state_clear(&log->producers);
  int64_t max_offset = last->aborted.is_unknown ? last->base_offset : last->end_offset;
  error_code result = load_newest_snapshot(log, max_offset, &offset);
  log->replayed_from = offset;
  if (offset == last->end_offset)
    return result;
  for (size_t i = log_segment_index(log, offset); result == ERR_NONE && i <= index; i++)
    result = log_fail_on_damage(log, log->segments.items[i]->base_offset,
                                replay(log, log->segments.items[i], offset, INT64_MAX));
  if (result != ERR_NONE || last == log->active)
    return result;
  return log_save_producers(log, last->end_offset);
}

static error_code rebuild_segment(struct log *log, size_t index) {
  struct segment *segment = log->segments.items[index];
  struct aborted_index *aborted = &segment->aborted;
  size_t kept_count = aborted_index_count_below(aborted, segment->end_offset);
  bool is_changed = aborted->is_unknown || kept_count < aborted->entries.count;
  aborted->entries.count = kept_count;
  error_code result = restore_through(log, index);
  aborted->is_unknown = false;
  /* A segment that a truncation took out of the active role has not been saved as it stands. */
  if (result != ERR_NONE || (!is_changed && segment == log->active))
    return result;
  return aborted_index_save(aborted, &log->folder, segment->base_offset);
}

error_code log_rebuild_producers(struct log *log) {
  size_t first_unsynced = log_segment_index(log, log->recovery_point);
  error_code result = ERR_NONE;
  for (size_t i = 0; result == ERR_NONE && i < log->segments.count; i++)
    if (i >= first_unsynced || log->segments.items[i]->aborted.is_unknown)
      result = rebuild_segment(log, i);
  return result;
}

static bool has_seen_marker(const struct producer_state *state) {
  HASH_EACH (const struct producer, producer, state->producers)
    if (producer->coordinator_epoch >= 0)
      return true;
  return false;
}

/* The replay has a state of its own, so that producers that have expired stay forgotten. */
error_code log_recall_unsettled(struct log *log, int64_t high_watermark, struct error *error) {
  if (high_watermark >= log->replayed_from || !has_seen_marker(&log->producers))
    return ERR_NONE;
  ENV_PROBE(log->folder.env, "log: markers above the high watermark recalled");
  struct producer_state present = log->producers;
  log->producers = (struct producer_state){0};
  int64_t offset = log->segments.items[0]->base_offset;
  error_code result = load_newest_snapshot(log, high_watermark, &offset);
  for (size_t i = log_segment_index(log, offset); result == ERR_NONE && i < log->segments.count;
       i++)
    result = replay(log, log->segments.items[i], offset, INT64_MAX);
  if (result == ERR_NONE) {
    log->replayed_from = offset;
    free(present.ended.items);
    present.ended = log->producers.ended;
    log->producers.ended.items = NULL;
  }
  producer_state_clear(&log->producers);
  log->producers = present;
  return log_explain(log, log_report_damage(log, offset, result), "read", error);
}

static bool is_between_segments(const struct log *log, int64_t offset) {
  const struct segment *segment = log->segments.items[log_segment_index(log, offset)];
  return offset <= segment->base_offset || offset == segment->end_offset;
}

error_code log_prune_snapshots(struct log *log) {
  struct folder_listing listing;
  error_code result = folder_list(&log->folder, &listing);
  for (size_t i = 0; result == ERR_NONE && i < listing.offsets[FILE_SNAPSHOT].count; i++) {
    int64_t offset = listing.offsets[FILE_SNAPSHOT].items[i];
    if (!is_between_segments(log, offset))
      result = folder_remove(&log->folder, FILE_SNAPSHOT, offset);
  }
  folder_listing_free(&listing);
  return result;
}

error_code log_find_stable_end(struct log *log, int64_t end_offset, int64_t *stable_offset) {
  struct producer_state present = log->producers;
  log->producers = (struct producer_state){0};
  int64_t offset = log->segments.items[0]->base_offset;
  error_code result = load_newest_snapshot(log, end_offset, &offset);
  for (size_t i = log_segment_index(log, offset);
       result == ERR_NONE && i <= log_segment_index(log, end_offset); i++)
    result = replay(log, log->segments.items[i], offset, end_offset);
  *stable_offset = min_i64(producer_state_first_unsettled(&log->producers, end_offset), end_offset);
  producer_state_clear(&log->producers);
  log->producers = present;
  return log_report_damage(log, offset, result);
}
