/* What a client's produce must pass before it is appended. */
#pragma once

#include "broker/wire/batch.h"

struct batch_rules {
  int32_t max_batch_bytes; /* max.message.bytes */
  bool needs_keys;         /* the topic is compacted */
  bool refuses_zstd;       /* Produce is older than version 7 */
  bool log_append_time;
  int64_t wall_ms; /* for log_append_time */
};

/* Checks that the `size` bytes at `records` are exactly one sound data batch, and fails with
 * Kafka's code otherwise. Sets the header's maximum timestamp in place, with a fresh CRC, if the
 * client got it wrong or the topic uses LogAppendTime. */
error_code batch_validate(uint8_t *records, size_t size, const struct batch_rules *rules,
                          struct codecs *codecs, struct error *error);
