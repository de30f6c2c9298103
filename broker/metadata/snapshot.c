#include "broker/metadata/snapshot.h"

#include "broker/wire/batch_control.h"

enum { SNAPSHOT_BATCH_BYTES = 64 * 1024 };

void metadata_batch_add(struct batch_builder *builder, int64_t timestamp,
                        struct metadata_record record) {
  struct buffer value = {0};
  metadata_record_encode(record, &value);
  batch_builder_add(builder, timestamp, (struct bytes){0}, buffer_bytes(&value));
  buffer_free(&value);
}

static error_code apply_value(const struct batch_target *target, struct bytes value,
                              struct arena *arena, struct error *error) {
  struct metadata_record record;
  error_code result = metadata_record_decode(value, arena, &record, error);
  if (result != ERR_NONE)
    return result;
  if (target->before_record)
    target->before_record(target->context, &record);
  return image_apply(target->image, record, target->changes, error);
}

error_code image_apply_batch(const struct batch_target *target, const uint8_t *batch,
                             struct error *error) {
  if (!batch_crc_is_valid(batch))
    return error_set(error, ERR_CORRUPT_MESSAGE, "a batch fails its checksum");
  if (batch_is_control(batch))
    return ERR_NONE;
  struct arena arena = {0};
  struct record_reader reader = record_reader_of(batch, NULL);
  error_code result = ERR_NONE;
  for (struct record record; result == ERR_NONE && record_next(&reader, &record);) {
    result = apply_value(target, record.value, &arena, error);
    arena_reset(&arena);
  }
  arena_free(&arena);
  if (result == ERR_NONE && reader.error != ERR_NONE)
    return error_set(error, reader.error, "a batch's records are malformed");
  return result;
}

/* ---- Snapshots ---- */

struct encoder {
  struct buffer *snapshot;
  struct batch_builder builder;
  int64_t next_offset;
  int64_t timestamp;
  int32_t epoch;
};

/* Appends a finished batch and begins the next. */
static void put_batch(struct encoder *encoder, uint8_t *batch) {
  batch_set_base_offset(batch, encoder->next_offset);
  batch_set_leader_epoch(batch, encoder->epoch);
  encoder->next_offset = batch_next_offset(batch);
  buffer_put(encoder->snapshot, batch, batch_size(batch));
  batch_builder_begin(&encoder->builder, (struct batch_options){0});
}

static void put_control(struct encoder *encoder, enum control_type type,
                        const struct wire_type *value_type, const void *message) {
  struct buffer value = {0};
  wire_encode(value_type, 0, message, &value);
  put_batch(encoder,
            batch_build_control(&encoder->builder, type, encoder->timestamp, buffer_bytes(&value)));
  buffer_free(&value);
}

static void put_record(void *context, struct metadata_record record) {
  struct encoder *encoder = context;
  if (batch_builder_size(&encoder->builder) >= SNAPSHOT_BATCH_BYTES)
    put_batch(encoder, batch_builder_finish(&encoder->builder, NULL));
  metadata_batch_add(&encoder->builder, encoder->timestamp, record);
}

void snapshot_encode(const struct image *image, int32_t epoch, int64_t timestamp,
                     struct buffer *snapshot) {
  struct encoder encoder = {.snapshot = snapshot, .timestamp = timestamp, .epoch = epoch};
  put_control(&encoder, CONTROL_SNAPSHOT_HEADER, &snapshot_header_record_type,
              &(struct snapshot_header_record){.last_contained_log_timestamp = timestamp});
  image_write(image, put_record, &encoder);
  put_batch(&encoder, batch_builder_finish(&encoder.builder, NULL));
  put_control(&encoder, CONTROL_SNAPSHOT_FOOTER, &snapshot_footer_record_type,
              &snapshot_footer_record_default);
  batch_builder_free(&encoder.builder);
}

error_code snapshot_decode(struct bytes snapshot, struct image *image, struct error *error) {
  int64_t next_offset = 0;
  bool has_ended = false;
  for (const uint8_t *batch; !has_ended && (batch = batch_next(&snapshot));) {
    if (batch_base_offset(batch) != next_offset)
      return error_set(error, ERR_CORRUPT_MESSAGE, "its batches are out of order");
    error_code result = image_apply_batch(&(struct batch_target){.image = image}, batch, error);
    if (result != ERR_NONE)
      return result;
    next_offset = batch_next_offset(batch);
    has_ended = batch_control_type(batch, NULL) == CONTROL_SNAPSHOT_FOOTER;
  }
  if (!has_ended || snapshot.size > 0)
    return error_set(error, ERR_CORRUPT_MESSAGE, "it does not end with its footer");
  return ERR_NONE;
}
