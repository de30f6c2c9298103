/* Finding single batches by offset, and records by timestamp. */
#include "broker/log/log_internal.h"
#include "broker/wire/record.h"

enum { MAX_EXTENT_BYTES = 16 << 20 };

/* ---- By offset ---- */

error_code log_batch_at(struct log *log, int64_t offset, struct batch_header *header) {
  struct log_range range = {
      .from_offset = offset, .limit_offset = INT64_MAX, .at_least_one = true, .may_block = true};
  struct buffer batch = {0};
  int64_t next_offset;
  error_code result = log_read_batches(log, &range, &batch, &next_offset);
  if (result == ERR_NONE && batch.size == 0)
    result = ERR_OFFSET_OUT_OF_RANGE;
  if (result == ERR_NONE)
    memcpy(header->bytes, batch.data, sizeof header->bytes);
  buffer_free(&batch);
  return result;
}

/* Leaves the boundary's position at 0 if no batch of the segment lies wholly below `offset`. */
static error_code find_boundary_in(struct log *log, const struct segment *segment, int64_t offset,
                                   struct log_boundary *boundary) {
  struct segment_cursor cursor =
      segment_cursor_at(log->folder.env, segment, segment_position_before(segment, offset - 1));
  const uint8_t *batch;
  while ((batch = segment_cursor_next(&cursor)) && batch_base_offset(batch) < offset &&
         (batch = segment_cursor_sound_batch(&cursor)) && batch_last_offset(batch) < offset) {
    memcpy(boundary->last.bytes, batch, BATCH_HEADER_BYTES);
    boundary->position = cursor.next_position;
  }
  return segment_cursor_close(&cursor);
}

error_code log_find_boundary(struct log *log, int64_t offset, struct log_boundary *boundary) {
  if (offset <= log->bounds.start_offset)
    return ERR_OFFSET_OUT_OF_RANGE;
  boundary->position = 0;
  for (size_t i = log_segment_index(log, offset - 1) + 1; boundary->position == 0 && i-- > 0;) {
    boundary->segment_index = i;
    error_code result = find_boundary_in(log, log->segments.items[i], offset, boundary);
    if (result != ERR_NONE)
      return result;
  }
  if (boundary->position == 0 || batch_last_offset(boundary->last.bytes) < log->bounds.start_offset)
    return ERR_OFFSET_OUT_OF_RANGE;
  return ERR_NONE;
}

error_code log_batch_before(struct log *log, int64_t offset, struct batch_header *header) {
  struct log_boundary boundary;
  error_code result = log_find_boundary(log, offset, &boundary);
  if (result == ERR_NONE)
    *header = boundary.last;
  else if (result == ERR_CORRUPT_MESSAGE)
    log_report_damage(log, log->segments.items[boundary.segment_index]->base_offset, result);
  return result;
}

/* ---- By timestamp ---- */

struct time_search {
  struct log *log;
  struct codecs *codecs;
  int64_t limit_offset;
  int64_t timestamp; /* the least that counts */
  bool wants_greatest;
  struct log_timestamp *found;
};

static bool is_over(const struct time_search *search) {
  return search->found->offset >= 0 && !search->wants_greatest;
}

static error_code search_records(struct time_search *search, const uint8_t *batch) {
  struct record_reader reader = record_reader_of(batch, search->codecs);
  for (struct record record; !is_over(search) && record_next(&reader, &record);) {
    if (record.offset < search->log->bounds.start_offset || record.offset >= search->limit_offset ||
        record.timestamp < search->timestamp || record.timestamp <= search->found->timestamp)
      continue;
    *search->found =
        (struct log_timestamp){record.offset, record.timestamp, batch_leader_epoch(batch)};
  }
  return reader.error == ERR_NONE ? ERR_NONE : ERR_CORRUPT_MESSAGE;
}

/* No batch that ends below this offset has a timestamp that counts. */
static int64_t first_candidate(const struct log *log, const struct segment *segment,
                               int64_t timestamp) {
  struct time_entry entry = segment_index_time_below(&segment->index, timestamp - 1, INT64_MAX);
  return max_i64(segment->base_offset + entry.offset + 1, log->bounds.start_offset);
}

static bool is_promising(const struct time_search *search, int64_t max_timestamp) {
  return max_timestamp >= search->timestamp && max_timestamp > search->found->timestamp;
}

static error_code search_segment(struct time_search *search, const struct segment *segment) {
  int64_t offset = first_candidate(search->log, segment, search->timestamp);
  struct segment_cursor cursor =
      segment_cursor_at(search->log->folder.env, segment, segment_position_before(segment, offset));
  error_code result = ERR_NONE;
  while (result == ERR_NONE && !is_over(search) &&
         is_promising(search, segment->latest.timestamp)) {
    const uint8_t *batch = segment_cursor_next_sound(&cursor);
    if (!batch || batch_base_offset(batch) >= search->limit_offset)
      break;
    if (batch_last_offset(batch) >= offset && is_promising(search, batch_max_timestamp(batch)))
      result = search_records(search, batch);
  }
  error_code cursor_result = segment_cursor_close(&cursor);
  return result != ERR_NONE ? result
                            : log_report_damage(search->log, segment->base_offset, cursor_result);
}

static error_code search_log(struct time_search search) {
  const struct log *log = search.log;
  *search.found = (struct log_timestamp){-1, NO_TIMESTAMP, LOG_NO_EPOCH};
  error_code result = ERR_NONE;
  for (size_t i = 0; result == ERR_NONE && i < log->segments.count && !is_over(&search); i++)
    result = search_segment(&search, log->segments.items[i]);
  return result;
}

error_code log_find_timestamp(struct log *log, int64_t timestamp, int64_t limit_offset,
                              struct codecs *codecs, struct log_timestamp *found) {
  return search_log(
      (struct time_search){log, codecs, limit_offset, max_i64(timestamp, 0), false, found});
}

/* The greatest timestamp that the indexes place between the log's start and `limit_offset`. */
static int64_t greatest_indexed(const struct log *log, int64_t limit_offset) {
  int64_t timestamp = 0;
  for (size_t i = 0; i < log->segments.count; i++) {
    const struct segment *segment = log->segments.items[i];
    struct time_entry entry = segment_index_time_below(
        &segment->index, INT64_MAX, max_i64(limit_offset, 0) - segment->base_offset);
    if (segment->base_offset + entry.offset >= log->bounds.start_offset)
      timestamp = max_i64(timestamp, entry.timestamp);
  }
  return timestamp;
}

error_code log_find_max_timestamp(struct log *log, int64_t limit_offset, struct codecs *codecs,
                                  struct log_timestamp *found) {
  struct time_search search = {log,  codecs, limit_offset, greatest_indexed(log, limit_offset),
                               true, found};
  error_code result = search_log(search);
  if (result != ERR_NONE || found->offset >= 0 || search.timestamp == 0)
    return result;
  /* The record that gave the index its timestamp lies below the start, or was cleaned away. */
  search.timestamp = 0;
  return search_log(search);
}

/* From the first candidate to the index entry after the batch that is known to count. */
static struct file_slice extent_in(const struct log *log, const struct segment *segment,
                                   int64_t timestamp) {
  const struct segment_index *index = &segment->index;
  int64_t start = segment_position_before(segment, first_candidate(log, segment, timestamp));
  int64_t reaching = max_i64(segment_index_offset_reaching(index, timestamp),
                             log->bounds.start_offset - segment->base_offset);
  size_t count = segment_index_count_below(index, reaching, INT64_MAX) + 2;
  int64_t end = segment->size_bytes;
  if (count <= index->offsets.count)
    end = min_i64(end, segment_index_position(index, count) + SEGMENT_READ_AHEAD_BYTES);
  return (struct file_slice){segment->file, start, (size_t)min_i64(end - start, MAX_EXTENT_BYTES)};
}

struct file_slice log_timestamp_extent(const struct log *log, int64_t timestamp) {
  if (timestamp < 0)
    timestamp = greatest_indexed(log, log->bounds.end_offset);
  for (size_t i = 0; i < log->segments.count; i++)
    if (log->segments.items[i]->latest.timestamp >= timestamp)
      return extent_in(log, log->segments.items[i], timestamp);
  return (struct file_slice){0};
}
