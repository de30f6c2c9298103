/* A log's life, and the questions that memory answers. */
#include <inttypes.h>

#include "broker/log/log_internal.h"
#include "broker/log/trash.h"

_Static_assert(offsetof(struct log, bounds) == 0, "the getters in log.h cast a log to its bounds");

error_code log_explain(const struct log *log, error_code result, const char *action,
                       struct error *error) {
  if (result == ERR_NONE)
    return ERR_NONE;
  const char *reason =
      result == ERR_CORRUPT_MESSAGE ? "a batch is damaged" : env_file_error(log->folder.env);
  return error_set(error, ERR_KAFKA_STORAGE_ERROR, "cannot %s %s: %s", action, log->folder.path,
                   reason);
}

error_code log_check_usable(const struct log *log, struct error *error) {
  if (log->failure == ERR_NONE)
    return ERR_NONE;
  return error_set(error, ERR_KAFKA_STORAGE_ERROR, "%s is offline after a disk failure",
                   log->folder.path);
}

bool log_has_failed(const struct log *log) {
  return log->failure != ERR_NONE;
}

bool log_lost_batches(const struct log *log) {
  return log->lost_batches;
}

void log_push_segment(struct log *log, struct segment *segment) {
  *VECTOR_PUSH(&log->segments) = segment;
  log->active = segment;
  segment->first_write_ms = segment->last_write_ms = env_wall_ms(log->folder.env);
}

size_t log_segment_index(const struct log *log, int64_t offset) {
  size_t low = 0;
  for (size_t high = log->segments.count - 1; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (log->segments.items[middle]->end_offset > offset)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

void log_epochs_changed(struct log *log) {
  log->bounds.last_epoch = epoch_cache_last(&log->epochs);
  log->syncing.epochs_changed = true;
  log_sync_soon(log);
}

error_code log_open(struct env *env, const struct log_options *options, struct log **opened,
                    struct error *error) {
  struct log *log = NEW(struct log);
  log->folder.env = env;
  log->folder.path =
      text_format("%s/%s-%" PRId32, options->data_directory, options->topic, options->partition);
  log->data_directory = text_copy(options->data_directory);
  log->config = options->config;
  log->bounds.last_epoch = LOG_NO_EPOCH;
  log->applied_cut = LOG_NO_CUT;
  log->next_horizon_ms = -1;
  log_syncing_init(log);
  error_code result = log_explain(log, env_make_directory(env, log->folder.path), "create", error);
  if (result == ERR_NONE)
    result = log_recover(log, options, error);
  if (result != ERR_NONE) {
    log_close(log);
    log = NULL;
  }
  *opened = log;
  return result;
}

void log_close(struct log *log) {
  if (!log)
    return;
  log_cleaner_free(log);
  log_syncing_free(log);
  for (size_t i = 0; i < log->segments.count; i++)
    segment_free(log->segments.items[i], log->folder.env);
  free(log->segments.items);
  free(log->recent.ring);
  producer_state_clear(&log->producers);
  epoch_cache_free(&log->epochs);
  free(log->folder.path);
  free(log->data_directory);
  free(log);
}

error_code log_delete(struct log *log, struct trash *trash, struct error *error) {
  struct env *env = log->folder.env;
  char *path = text_copy(log->folder.path);
  log_close(log);
  error_code result = trash_put(trash, path);
  if (result != ERR_NONE)
    result = error_set(error, ERR_KAFKA_STORAGE_ERROR, "cannot delete %s: %s", path,
                       env_file_error(env));
  free(path);
  return result;
}

void log_configure(struct log *log, struct log_config config) {
  log->config = config;
}

struct uuid log_topic_id(const struct log *log) {
  return log->topic_id;
}

const char *log_directory(const struct log *log) {
  return log->folder.path;
}

int64_t log_size_bytes(const struct log *log) {
  int64_t size_bytes = 0;
  for (size_t i = 0; i < log->segments.count; i++)
    size_bytes += log->segments.items[i]->size_bytes;
  return size_bytes;
}

struct log_epoch_end log_end_of_epoch(const struct log *log, int32_t epoch) {
  return epoch_cache_end_of(&log->epochs, epoch, log->bounds.end_offset);
}

int32_t log_epoch_at(const struct log *log, int64_t offset) {
  return epoch_cache_at(&log->epochs, offset);
}

const struct log_transaction *log_open_transactions(const struct log *log, size_t *count) {
  *count = log->producers.transactions.count;
  return log->producers.transactions.items;
}

int64_t log_first_unstable_offset(const struct log *log) {
  if (log->producers.transactions.count == 0)
    return -1;
  return max_i64(log->producers.transactions.items[0].first_offset, log->bounds.start_offset);
}

int32_t log_applied_cut(const struct log *log) {
  return log->applied_cut;
}
