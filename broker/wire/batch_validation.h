/* What a client's produce must pass before it is appended. */
#pragma once

#include "broker/base/memory.h"
#include "broker/wire/batch.h"

/* The records for whose sake a batch is refused: the first so many. */
enum { MAX_REFUSED_RECORDS = 10000 };

struct refused_record {
  int32_t index;
  const char *reason; /* static */
};

struct refused_records {
  struct refused_record *items;
  size_t count, capacity;
};

struct batch_rules {
  int32_t max_batch_bytes; /* max.message.bytes */
  bool needs_keys;         /* the topic is compacted */
  bool refuses_zstd;       /* Produce is older than version 7 */
  bool log_append_time;
  bool bounds_timestamps; /* to the two distances from wall_ms */
  int64_t before_max_ms;
  int64_t after_max_ms;
  int64_t wall_ms;
  struct refused_records *refused; /* to be filled, or NULL */
};

/* Checks that the `size` bytes at `records` are exactly one sound data batch, and fails with
 * Kafka's code otherwise. Sets the header's maximum timestamp in place, with a fresh CRC, if the
 * client got it wrong or the topic uses LogAppendTime. */
error_code batch_validate(uint8_t *records, size_t size, const struct batch_rules *rules,
                          struct codecs *codecs, struct error *error);

/* Whether the bytes are exactly one batch, whatever it holds. */
bool batch_is_framed(struct bytes records);
