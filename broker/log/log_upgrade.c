/* Rewrites a segment that holds messages of formats 0 or 1, so that nothing else need know them. */
#include "broker/log/log_internal.h"
#include "broker/wire/old_format.h"

enum { CHUNK_BYTES = 1 << 20 };

struct upgrade {
  struct env *env;
  struct env_file *from;
  struct env_file *to;
  struct upgrader upgrader;
  struct buffer input;
  struct buffer output;
  int32_t epoch;
};

static error_code read_more(struct upgrade *upgrade, int64_t position, size_t size) {
  return env_file_read(upgrade->env, upgrade->from, position, buffer_extend(&upgrade->input, size),
                       size);
}

/* Zeros and garbage can look like the start of an old message, but do not pass its CRC. */
static error_code find_old_message(struct upgrade *upgrade, int64_t position, bool *is_found) {
  int64_t remaining_bytes = env_file_size(upgrade->env, upgrade->from) - position;
  error_code result =
      read_more(upgrade, position, (size_t)min_i64(remaining_bytes, BATCH_HEADER_BYTES));
  if (result != ERR_NONE || batch_status_of(buffer_bytes(&upgrade->input)) != BATCH_OLD_FORMAT ||
      (int64_t)batch_size(upgrade->input.data) > remaining_bytes)
    return result;
  upgrade->input.size = 0;
  result = read_more(upgrade, position, batch_size(upgrade->input.data));
  struct bytes run = buffer_bytes(&upgrade->input);
  const uint8_t *batch;
  *is_found = result == ERR_NONE && !upgrader_next(&upgrade->upgrader, &run, 0, &batch, NULL);
  return result;
}

/* From a damaged entry on, the bytes are copied as they are, for recovery to find and report. */
static error_code convert(struct upgrade *upgrade) {
  int64_t size_bytes = env_file_size(upgrade->env, upgrade->from);
  error_code result = ERR_NONE;
  bool is_damaged = false;
  upgrade->input.size = 0;
  for (int64_t position = 0; result == ERR_NONE && position < size_bytes; position += CHUNK_BYTES) {
    result = read_more(upgrade, position, (size_t)min_i64(size_bytes - position, CHUNK_BYTES));
    if (result != ERR_NONE)
      break;
    struct bytes run = buffer_bytes(&upgrade->input);
    upgrade->output.size = 0;
    is_damaged = is_damaged || upgrader_convert(&upgrade->upgrader, &run, &upgrade->epoch,
                                                &upgrade->output, NULL) != ERR_NONE;
    if (is_damaged || position + CHUNK_BYTES >= size_bytes) {
      buffer_put(&upgrade->output, run.data, run.size);
      run.size = 0;
    }
    buffer_consume(&upgrade->input, upgrade->input.size - run.size);
    result = env_file_append(upgrade->env, upgrade->to, buffer_bytes(&upgrade->output));
  }
  return result;
}

/* The old offset index goes first, since it does not describe the new file. */
static error_code replace(struct upgrade *upgrade, const struct folder *folder, int64_t base) {
  error_code result =
      folder_open(folder, file_name_of(FILE_REWRITTEN, base).text, OPEN_EMPTY, &upgrade->to);
  if (result == ERR_NONE)
    result = convert(upgrade);
  if (result == ERR_NONE)
    result = env_file_sync_now(upgrade->env, upgrade->to);
  if (result == ERR_NONE)
    result = folder_remove(folder, FILE_OFFSET_INDEX, base);
  if (result == ERR_NONE)
    result = folder_barrier(folder);
  if (result == ERR_NONE)
    result = folder_rename(folder, FILE_REWRITTEN, FILE_BATCHES, base);
  return result != ERR_NONE ? result : folder_barrier(folder);
}

error_code log_upgrade_segment(struct log *log, struct segment *segment, int32_t epoch,
                               bool *is_upgraded) {
  struct upgrade upgrade = {log->folder.env, segment->file, .epoch = epoch};
  *is_upgraded = false;
  error_code result = find_old_message(&upgrade, segment->size_bytes, is_upgraded);
  if (*is_upgraded)
    result = replace(&upgrade, &log->folder, segment->base_offset);
  if (upgrade.to) {
    env_file_close(upgrade.env, result == ERR_NONE ? upgrade.from : upgrade.to);
    segment->file = result == ERR_NONE ? upgrade.to : upgrade.from;
  }
  upgrader_free(&upgrade.upgrader);
  buffer_free(&upgrade.input);
  buffer_free(&upgrade.output);
  return result;
}
