/* Keeps batches that the disk has damaged from being passed on. */
#include "broker/log/log_internal.h"

/* The CRC leaves out the base offset and the epoch, so they are held to what the log knows. */
struct bytes log_sound_prefix(const struct log *log, struct bytes run, int64_t from_offset) {
  const struct segment *segment = log->segments.items[log_segment_index(log, from_offset)];
  int64_t lowest_offset = segment->base_offset;
  struct bytes sound = {run.data, 0};
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    if (batch_base_offset(batch) < lowest_offset ||
        batch_next_offset(batch) > segment->end_offset ||
        batch_leader_epoch(batch) != log_epoch_at(log, batch_last_offset(batch)) ||
        !batch_crc_is_valid(batch))
      break;
    lowest_offset = batch_next_offset(batch);
    sound.size += batch_size(batch);
  }
  return sound;
}

error_code log_verify(struct log *log, int64_t from_offset, struct buffer *scratch,
                      struct log_slice *found) {
  struct file_slice *slice = &found->slice;
  if (!found->cached || slice->size == 0)
    return ERR_NONE;
  uint8_t *into = buffer_reserve(scratch, slice->size);
  if (env_file_read(log->folder.env, slice->file, slice->position, into, slice->size) != ERR_NONE)
    return ERR_KAFKA_STORAGE_ERROR;
  struct bytes sound = log_sound_prefix(log, (struct bytes){into, slice->size}, from_offset);
  if (LIKELY(sound.size == slice->size))
    return ERR_NONE;
  slice->size = sound.size;
  for (const uint8_t *batch; (batch = batch_next(&sound));)
    found->next_offset = batch_next_offset(batch);
  return slice->size > 0 ? ERR_NONE : log_report_damage(log, from_offset, ERR_CORRUPT_MESSAGE);
}

error_code log_distrust(struct log *log, int64_t offset) {
  int64_t base_offset = log->segments.items[log_segment_index(log, offset)]->base_offset;
  return log->failure = log_lower_recovery_point(log, base_offset);
}

void log_watch_damage(struct log *log, struct log_damage_watcher watcher) {
  log->damage_watcher = watcher;
}

error_code log_report_damage(struct log *log, int64_t offset, error_code result) {
  if (UNLIKELY(result == ERR_CORRUPT_MESSAGE) && log->damage_watcher.on_damage)
    log->damage_watcher.on_damage(log->damage_watcher.context, offset);
  return result;
}

error_code log_fail_on_damage(struct log *log, int64_t offset, error_code result) {
  if (LIKELY(result != ERR_CORRUPT_MESSAGE))
    return result;
  ENV_PROBE(log->folder.env, "log: damage stops a truncation or a replay");
  log_report_damage(log, offset, result);
  error_code distrusted = log_distrust(log, offset);
  return log->failure = distrusted != ERR_NONE ? distrusted : result;
}
