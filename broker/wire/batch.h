/* Record batches of format 2, read in place. A batch is a pointer to its first byte; the header
 * accessors need only its first BATCH_HEADER_BYTES. */
#pragma once

#include "broker/base/error.h"
#include "broker/wire/compression.h"

/* Where each header field lies. The CRC covers all from the attributes on. */
enum {
  BATCH_AT_BASE_OFFSET = 0,
  BATCH_AT_LENGTH = 8,
  BATCH_AT_LEADER_EPOCH = 12,
  BATCH_AT_MAGIC = 16,
  BATCH_AT_CRC = 17,
  BATCH_AT_ATTRIBUTES = 21,
  BATCH_AT_LAST_OFFSET_DELTA = 23,
  BATCH_AT_BASE_TIMESTAMP = 27,
  BATCH_AT_MAX_TIMESTAMP = 35,
  BATCH_AT_PRODUCER_ID = 43,
  BATCH_AT_PRODUCER_EPOCH = 51,
  BATCH_AT_BASE_SEQUENCE = 53,
  BATCH_AT_RECORD_COUNT = 57,
  BATCH_HEADER_BYTES = 61,
  BATCH_PREFIX_BYTES = 12, /* what the length field does not count */
};

enum {
  BATCH_COMPRESSION_MASK = 0x07,
  BATCH_LOG_APPEND_TIME = 0x08,
  BATCH_TRANSACTIONAL = 0x10,
  BATCH_CONTROL = 0x20,
  BATCH_DELETE_HORIZON = 0x40,
};

enum { BATCH_MAGIC = 2, NO_PRODUCER_ID = -1, NO_SEQUENCE = -1, NO_TIMESTAMP = -1 };

/* A copy of a header: pass `bytes` to the accessors. */
struct batch_header {
  uint8_t bytes[BATCH_HEADER_BYTES];
};

static inline size_t batch_size(const uint8_t *batch) {
  return BATCH_PREFIX_BYTES + (size_t)(uint32_t)load_i32(batch + BATCH_AT_LENGTH);
}

static inline struct bytes batch_bytes(const uint8_t *batch) {
  return (struct bytes){batch, batch_size(batch)};
}

static inline int64_t batch_base_offset(const uint8_t *batch) {
  return load_i64(batch + BATCH_AT_BASE_OFFSET);
}

static inline int32_t batch_last_offset_delta(const uint8_t *batch) {
  return load_i32(batch + BATCH_AT_LAST_OFFSET_DELTA);
}

static inline int64_t batch_last_offset(const uint8_t *batch) {
  return batch_base_offset(batch) + batch_last_offset_delta(batch);
}

static inline int64_t batch_next_offset(const uint8_t *batch) {
  return batch_last_offset(batch) + 1;
}

static inline int32_t batch_leader_epoch(const uint8_t *batch) {
  return load_i32(batch + BATCH_AT_LEADER_EPOCH);
}

static inline uint32_t batch_crc(const uint8_t *batch) {
  return (uint32_t)load_i32(batch + BATCH_AT_CRC);
}

static inline int16_t batch_attributes(const uint8_t *batch) {
  return load_i16(batch + BATCH_AT_ATTRIBUTES);
}

/* Outside input can give COMPRESSION_COUNT or more. */
static inline enum compression batch_compression(const uint8_t *batch) {
  return (enum compression)(batch_attributes(batch) & BATCH_COMPRESSION_MASK);
}

static inline bool batch_is_transactional(const uint8_t *batch) {
  return (batch_attributes(batch) & BATCH_TRANSACTIONAL) != 0;
}

static inline bool batch_is_control(const uint8_t *batch) {
  return (batch_attributes(batch) & BATCH_CONTROL) != 0;
}

static inline bool batch_has_log_append_time(const uint8_t *batch) {
  return (batch_attributes(batch) & BATCH_LOG_APPEND_TIME) != 0;
}

/* Then its base timestamp is the time from which compaction may remove its tombstones or marker. */
static inline bool batch_has_delete_horizon(const uint8_t *batch) {
  return (batch_attributes(batch) & BATCH_DELETE_HORIZON) != 0;
}

static inline int64_t batch_base_timestamp(const uint8_t *batch) {
  return load_i64(batch + BATCH_AT_BASE_TIMESTAMP);
}

static inline int64_t batch_max_timestamp(const uint8_t *batch) {
  return load_i64(batch + BATCH_AT_MAX_TIMESTAMP);
}

static inline int64_t batch_producer_id(const uint8_t *batch) {
  return load_i64(batch + BATCH_AT_PRODUCER_ID);
}

static inline int16_t batch_producer_epoch(const uint8_t *batch) {
  return load_i16(batch + BATCH_AT_PRODUCER_EPOCH);
}

static inline int32_t batch_base_sequence(const uint8_t *batch) {
  return load_i32(batch + BATCH_AT_BASE_SEQUENCE);
}

/* Sequences wrap from INT32_MAX to 0. */
static inline int32_t sequence_add(int32_t sequence, int32_t count) {
  return (int32_t)(((uint32_t)sequence + (uint32_t)count) & INT32_MAX);
}

static inline int32_t batch_last_sequence(const uint8_t *batch) {
  int32_t base = batch_base_sequence(batch);
  return base < 0 ? NO_SEQUENCE : sequence_add(base, batch_last_offset_delta(batch));
}

/* After compaction it can be less than the offsets that the batch spans, and even 0. */
static inline int32_t batch_record_count(const uint8_t *batch) {
  return load_i32(batch + BATCH_AT_RECORD_COUNT);
}

static inline bool batch_was_compacted(const uint8_t *batch) {
  return batch_record_count(batch) <= batch_last_offset_delta(batch) ||
         batch_has_delete_horizon(batch);
}

/* These two lie outside the CRC. */
static inline void batch_set_base_offset(uint8_t *batch, int64_t offset) {
  store_i64(batch + BATCH_AT_BASE_OFFSET, offset);
}

static inline void batch_set_leader_epoch(uint8_t *batch, int32_t epoch) {
  store_i32(batch + BATCH_AT_LEADER_EPOCH, epoch);
}

bool batch_crc_is_valid(const uint8_t *batch);
void batch_update_crc(uint8_t *batch);

/* ---- Runs of batches ---- */

enum batch_status {
  BATCH_OK,
  BATCH_END,        /* no bytes are left */
  BATCH_CUT_OFF,    /* only the start of a batch is left, as is usual at the end of a fetch */
  BATCH_OLD_FORMAT, /* a message of format 0 or 1 */
  BATCH_MALFORMED,
};

/* Judges a whole header, without the CRC. Once it passes, no accessor overflows. */
static inline bool batch_header_is_sound(const uint8_t *batch) {
  return batch[BATCH_AT_MAGIC] == BATCH_MAGIC &&
         load_i32(batch + BATCH_AT_LENGTH) >= BATCH_HEADER_BYTES - BATCH_PREFIX_BYTES &&
         batch_last_offset_delta(batch) >= 0 && batch_base_offset(batch) < INT64_MAX / 2;
}

/* What stands at the start of `run`. */
enum batch_status batch_status_of(struct bytes run);

/* Takes the first batch off `run`, or returns NULL if no whole one stands there:
 *
 *   for (const uint8_t *batch; (batch = batch_next(&run));) ...
 *
 * batch_run_error() then tells a normal end from bad bytes. The CRC is not checked. */
static inline const uint8_t *batch_next(struct bytes *run) {
  const uint8_t *batch = run->data;
  if (run->size < BATCH_HEADER_BYTES || !batch_header_is_sound(batch) ||
      batch_size(batch) > run->size)
    return NULL;
  *run = bytes_skip(*run, batch_size(batch));
  return batch;
}

/* For what batch_next() left: ERR_NONE if it is nothing or a cut-off batch, else
 * ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT or ERR_CORRUPT_MESSAGE. */
error_code batch_run_error(struct bytes rest, struct error *error);
