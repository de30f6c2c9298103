/* Finding the slice of a segment that answers a fetch. */
#include "broker/log/log_internal.h"

enum { FRESH_MS = 1000 };

/* Adds a batch to the slice if the range has room for it. */
static inline bool take(const struct log_range *range, size_t size_bytes, int64_t next_offset,
                        struct log_slice *found) {
  size_t total_bytes = found->slice.size + size_bytes;
  if (next_offset > range->limit_offset ||
      (total_bytes > range->max_bytes && (found->slice.size > 0 || !range->at_least_one)))
    return false;
  found->slice.size = total_bytes;
  found->next_offset = next_offset;
  return true;
}

static bool is_cached(const struct log *log, const struct log_range *range,
                      struct file_slice slice) {
  return range->may_block ||
         env_file_is_cached(log->folder.env, slice.file, slice.position, slice.size);
}

static void finish(const struct log *log, const struct log_range *range,
                   const struct segment *segment, int64_t position, struct log_slice *found) {
  if (found->slice.size == 0)
    return;
  found->slice.file = segment->file;
  found->slice.position = position;
  found->cached = is_cached(log, range, found->slice);
}

static void read_recent(const struct log *log, const struct log_range *range,
                        struct log_slice *found) {
  const struct recent_batches *recent = &log->recent;
  uint64_t number = recent_batches_find(recent, range->from_offset);
  const struct recent_batch *first = recent_batch(recent, number);
  for (; number < recent->count; number++) {
    const struct recent_batch *batch = recent_batch(recent, number);
    if (batch->segment != first->segment ||
        !take(range, (size_t)batch->size_bytes, batch->next_offset, found))
      break;
  }
  finish(log, range, first->segment, first->position, found);
  found->is_fresh = env_now_ms(log->folder.env) - first->appended_ms < FRESH_MS;
}

/* The position in the last of the first `count` index entries, or the end if there are fewer. */
static int64_t position_or_end(const struct segment *segment, size_t count) {
  return count <= segment->index.offsets.count ? segment_index_position(&segment->index, count)
                                               : segment->size_bytes;
}

/* All that the walks below may touch. They begin at an index entry, often that of the batch before
 * the wanted one, which itself begins by the next entry and ends by the one after. */
static struct file_slice likely_extent(const struct segment *segment, const struct log_range *range,
                                       int64_t position) {
  size_t count = segment_index_count_below(&segment->index, INT64_MAX, position);
  int64_t max_bytes = (int64_t)min_size(range->max_bytes, INT32_MAX);
  int64_t reach =
      max_i64(position_or_end(segment, count + 1) + max_bytes, position_or_end(segment, count + 2));
  int64_t end = min_i64(reach + BATCH_HEADER_BYTES + SEGMENT_READ_AHEAD_BYTES, segment->size_bytes);
  return (struct file_slice){segment->file, position, (size_t)(end - position)};
}

/* Moves the cursor over batches that the index shows to fit. It stops one entry short, since the
 * last entry within the bounds may be of a batch that ends outside them. */
static void skip_ahead(const struct segment *segment, const struct log_range *range,
                       struct segment_cursor *cursor, struct log_slice *found) {
  int64_t first_position = cursor->position;
  size_t count =
      segment_index_count_below(&segment->index, range->limit_offset - segment->base_offset,
                                first_position + (int64_t)min_size(range->max_bytes, INT32_MAX));
  int64_t position = segment_index_position(&segment->index, count > 0 ? count - 1 : 0);
  if (position > cursor->next_position) {
    cursor->next_position = position;
    found->slice.size = (size_t)(position - first_position);
  }
}

/* A damaged last offset can hide a batch, by making it seem to end below the wanted offset or above
 * the limit. So where a read meets a gap or the limit at once, the headers on its way are checked.
 */
static error_code check_way(const struct log *log, const struct segment *segment, int64_t offset) {
  struct segment_cursor cursor =
      segment_cursor_at(log->folder.env, segment, segment_position_before(segment, offset));
  const uint8_t *batch;
  do
    batch = segment_cursor_next_sound(&cursor);
  while (batch && batch_last_offset(batch) < offset);
  return segment_cursor_close(&cursor);
}

static error_code read_indexed(const struct log *log, const struct log_range *range,
                               struct log_slice *found) {
  const struct segment *segment = log->segments.items[log_segment_index(log, range->from_offset)];
  int64_t position = segment_position_before(segment, range->from_offset);
  struct file_slice extent = likely_extent(segment, range, position);
  if (!is_cached(log, range, extent)) {
    ENV_PROBE(log->folder.env, "log: old batches not cached");
    found->slice = extent;
    found->cached = false;
    return ERR_NONE;
  }
  struct segment_cursor cursor = segment_cursor_at(log->folder.env, segment, position);
  const uint8_t *batch = segment_cursor_seek(&cursor, range->from_offset);
  position = cursor.position;
  bool is_plain = batch && batch_base_offset(batch) <= range->from_offset &&
                  batch_next_offset(batch) <= range->limit_offset;
  if (batch && take(range, batch_size(batch), batch_next_offset(batch), found)) {
    skip_ahead(segment, range, &cursor, found);
    do
      batch = segment_cursor_next(&cursor);
    while (batch && take(range, batch_size(batch), batch_next_offset(batch), found));
  }
  finish(log, range, segment, position, found);
  error_code result = segment_cursor_close(&cursor);
  if (result == ERR_CORRUPT_MESSAGE && found->slice.size > 0 && is_plain)
    return ERR_NONE; /* the next read begins at the damage */
  return result != ERR_NONE || is_plain ? result : check_way(log, segment, range->from_offset);
}

error_code log_read(struct log *log, const struct log_range *range, struct log_slice *found) {
  int64_t offset = range->from_offset;
  *found = (struct log_slice){.next_offset = offset, .cached = true};
  if (offset < log->bounds.start_offset || offset > log->bounds.end_offset)
    return ERR_OFFSET_OUT_OF_RANGE;
  if (offset == log->bounds.end_offset || offset >= range->limit_offset)
    return ERR_NONE;
  if (LIKELY(offset >= log->recent.from_offset) &&
      !ENV_PERTURB(log->folder.env, "log.read-by-index", 5)) {
    read_recent(log, range, found);
    return ERR_NONE;
  }
  error_code result = read_indexed(log, range, found);
  if (result != ERR_NONE)
    *found = (struct log_slice){.next_offset = offset, .cached = true};
  return log_report_damage(log, offset, result);
}

error_code log_read_batches(struct log *log, const struct log_range *range, struct buffer *batches,
                            int64_t *next_offset) {
  struct log_range rest = *range;
  rest.may_block = true;
  for (;;) {
    *next_offset = rest.from_offset;
    struct log_slice found;
    error_code result = log_read(log, &rest, &found);
    struct file_slice slice = found.slice;
    if (result != ERR_NONE || slice.size == 0)
      return result;
    uint8_t *into = buffer_reserve(batches, slice.size);
    if (env_file_read(log->folder.env, slice.file, slice.position, into, slice.size) != ERR_NONE)
      return ERR_KAFKA_STORAGE_ERROR;
    if (log_sound_prefix(log, (struct bytes){into, slice.size}, rest.from_offset).size < slice.size)
      return log_report_damage(log, rest.from_offset, ERR_CORRUPT_MESSAGE);
    batches->size += slice.size;
    rest.from_offset = found.next_offset;
    rest.max_bytes -= min_size(slice.size, rest.max_bytes);
    rest.at_least_one = false;
  }
}
