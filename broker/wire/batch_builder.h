/* Writes batches: begin, add records, finish. A zeroed builder is ready, and a reused one keeps
 * its memory. */
#pragma once

#include "broker/wire/record.h"

/* Zeroed options give a plain batch of no producer. */
struct batch_options {
  int64_t base_offset;
  int32_t leader_epoch;
  enum compression compression;
  int32_t compression_level; /* 0 for the codec's default */
  bool control;
  bool has_producer; /* whether the fields below count */
  bool transactional;
  int16_t producer_epoch;
  int32_t base_sequence;
  int64_t producer_id;
};

struct batch_builder {
  struct batch_options options; /* may be changed until the batch is finished */
  int32_t record_count;
  bool has_delete_horizon;
  int64_t base_timestamp;
  int64_t max_timestamp;
  struct buffer plain;
  struct buffer compressed;
};

void batch_builder_free(struct batch_builder *builder);
void batch_builder_begin(struct batch_builder *builder, struct batch_options options);

/* Key and value may be null. */
void batch_builder_add_with_headers(struct batch_builder *builder, int64_t timestamp,
                                    struct bytes key, struct bytes value,
                                    const struct record_header *headers, size_t header_count);

static inline void batch_builder_add(struct batch_builder *builder, int64_t timestamp,
                                     struct bytes key, struct bytes value) {
  batch_builder_add_with_headers(builder, timestamp, key, value, NULL, 0);
}

/* The size of the batch so far, before compression. */
static inline size_t batch_builder_size(const struct batch_builder *builder) {
  return builder->plain.size;
}

/* Returns the batch, which needs at least one record and lasts until the builder's next use. It
 * can be finished again, with other options. `codecs` may be NULL without compression. */
uint8_t *batch_builder_finish(struct batch_builder *builder, struct codecs *codecs);

/* Gives a finished batch another producer identity, and a fresh CRC. */
void batch_set_producer(uint8_t *batch, int64_t producer_id, int16_t producer_epoch,
                        int32_t base_sequence);

/* ---- Another form of an existing batch, with some or all of its records ---- */

/* `delete_horizon_ms` is NO_TIMESTAMP for none. The options' compression is the original's. */
void batch_builder_begin_like(struct batch_builder *builder, const uint8_t *original,
                              int64_t delete_horizon_ms);

/* The record keeps its offset, which may not lie below the options' base offset. */
void batch_builder_keep(struct batch_builder *builder, const struct record *record);

/* The batch has the original's offsets, epoch and producer, even if it has no record. Only the
 * original's header is read. */
uint8_t *batch_builder_finish_like(struct batch_builder *builder, const uint8_t *original,
                                   struct codecs *codecs);

/* A valid batch of a producer's under another codec. */
uint8_t *batch_recompress(struct batch_builder *builder, const uint8_t *batch,
                          enum compression compression, int32_t level, struct codecs *codecs);
