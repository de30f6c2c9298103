#include "broker/wire/batch_builder.h"

#include "broker/base/assert.h"

void batch_builder_free(struct batch_builder *builder) {
  buffer_free(&builder->plain);
  buffer_free(&builder->compressed);
}

void batch_builder_begin(struct batch_builder *builder, struct batch_options options) {
  builder->options = options;
  builder->record_count = 0;
  builder->plain.size = 0;
  buffer_extend(&builder->plain, BATCH_HEADER_BYTES);
}

static size_t varint_size(int64_t value) {
  uint64_t zigzag = ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
  return (size_t)(70 - __builtin_clzll(zigzag | 1)) / 7;
}

static size_t nullable_size(struct bytes bytes) {
  return varint_size((int64_t)bytes.size) + bytes.size;
}

static void put_nullable(struct buffer *buffer, struct bytes bytes) {
  buffer_put_varint(buffer, bytes.data ? (int64_t)bytes.size : -1);
  if (bytes.data)
    buffer_put(buffer, bytes.data, bytes.size);
}

void batch_builder_add_with_headers(struct batch_builder *builder, int64_t timestamp,
                                    struct bytes key, struct bytes value,
                                    const struct record_header *headers, size_t header_count) {
  if (builder->record_count == 0)
    builder->base_timestamp = builder->max_timestamp = timestamp;
  builder->max_timestamp = max_i64(builder->max_timestamp, timestamp);
  int64_t timestamp_delta = (int64_t)((uint64_t)timestamp - (uint64_t)builder->base_timestamp);

  size_t size = 1 + varint_size(timestamp_delta) + varint_size(builder->record_count) +
                nullable_size(key) + nullable_size(value) + varint_size((int64_t)header_count);
  for (size_t i = 0; i < header_count; i++)
    size += nullable_size(headers[i].key) + nullable_size(headers[i].value);

  struct buffer *buffer = &builder->plain;
  buffer_put_varint(buffer, (int64_t)size);
  buffer_put_i8(buffer, 0);
  buffer_put_varint(buffer, timestamp_delta);
  buffer_put_varint(buffer, builder->record_count++);
  put_nullable(buffer, key);
  put_nullable(buffer, value);
  buffer_put_varint(buffer, (int64_t)header_count);
  for (size_t i = 0; i < header_count; i++) {
    ASSERT(headers[i].key.data);
    put_nullable(buffer, headers[i].key);
    put_nullable(buffer, headers[i].value);
  }
}

static int16_t attributes_of(const struct batch_options *options) {
  int attributes = (int)options->compression;
  if (options->control)
    attributes |= BATCH_CONTROL;
  if (options->has_producer && options->transactional)
    attributes |= BATCH_TRANSACTIONAL;
  return (int16_t)attributes;
}

static void write_header(const struct batch_builder *builder, uint8_t *batch, size_t size) {
  const struct batch_options *options = &builder->options;
  batch_set_base_offset(batch, options->base_offset);
  store_i32(batch + BATCH_AT_LENGTH, (int32_t)(size - BATCH_PREFIX_BYTES));
  batch_set_leader_epoch(batch, options->leader_epoch);
  batch[BATCH_AT_MAGIC] = BATCH_MAGIC;
  store_i16(batch + BATCH_AT_ATTRIBUTES, attributes_of(options));
  store_i32(batch + BATCH_AT_LAST_OFFSET_DELTA, builder->record_count - 1);
  store_i64(batch + BATCH_AT_BASE_TIMESTAMP, builder->base_timestamp);
  store_i64(batch + BATCH_AT_MAX_TIMESTAMP, builder->max_timestamp);
  store_i32(batch + BATCH_AT_RECORD_COUNT, builder->record_count);
  if (options->has_producer)
    batch_set_producer(batch, options->producer_id, options->producer_epoch,
                       options->base_sequence);
  else
    batch_set_producer(batch, NO_PRODUCER_ID, -1, NO_SEQUENCE);
}

uint8_t *batch_builder_finish(struct batch_builder *builder, struct codecs *codecs) {
  ASSERT(builder->record_count > 0);
  struct buffer *batch = &builder->plain;
  if (builder->options.compression != COMPRESSION_NONE) {
    struct bytes records = bytes_skip(buffer_bytes(&builder->plain), BATCH_HEADER_BYTES);
    batch = &builder->compressed;
    batch->size = 0;
    buffer_extend(batch, BATCH_HEADER_BYTES);
    codecs_compress(codecs, builder->options.compression, records, batch);
  }
  ASSERT(batch->size <= INT32_MAX);
  write_header(builder, batch->data, batch->size);
  return batch->data;
}

void batch_set_producer(uint8_t *batch, int64_t producer_id, int16_t producer_epoch,
                        int32_t base_sequence) {
  store_i64(batch + BATCH_AT_PRODUCER_ID, producer_id);
  store_i16(batch + BATCH_AT_PRODUCER_EPOCH, producer_epoch);
  store_i32(batch + BATCH_AT_BASE_SEQUENCE, base_sequence);
  batch_update_crc(batch);
}
