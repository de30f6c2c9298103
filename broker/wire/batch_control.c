#include "broker/wire/batch_control.h"

enum {
  VERSION_BYTES = 2, /* keys and values begin with a version, and ours are all 0 */
  CONTROL_KEY_BYTES = VERSION_BYTES + 2,
  MARKER_VALUE_BYTES = VERSION_BYTES + 4,
  /* Far from the tags that upstream, which counts from 0, may define. It fits one varint byte. */
  PID_RESET_ID_TAG = 127,
};

enum control_type batch_control_type(const uint8_t *batch, struct bytes *value) {
  if (!batch_is_control(batch))
    return CONTROL_NONE;
  struct record_reader reader = record_reader_of(batch, NULL);
  struct record record;
  if (!record_next(&reader, &record) || record.key.size < CONTROL_KEY_BYTES)
    return CONTROL_NONE;
  if (value)
    *value = record.value;
  return (enum control_type)max_i32(load_i16(record.key.data + VERSION_BYTES), CONTROL_NONE);
}

static uint8_t *build(struct batch_builder *builder, struct batch_options options,
                      enum control_type type, int64_t timestamp, struct bytes value) {
  uint8_t key[CONTROL_KEY_BYTES] = {0};
  store_i16(key + VERSION_BYTES, (int16_t)type);
  options.control = true;
  batch_builder_begin(builder, options);
  batch_builder_add(builder, timestamp, (struct bytes){key, sizeof key}, value);
  return batch_builder_finish(builder, NULL);
}

uint8_t *batch_build_control(struct batch_builder *builder, enum control_type type,
                             int64_t timestamp, struct bytes value) {
  return build(builder, (struct batch_options){0}, type, timestamp, value);
}

uint8_t *batch_build_marker(struct batch_builder *builder, struct transaction_marker marker,
                            int64_t timestamp) {
  uint8_t value[MARKER_VALUE_BYTES] = {0};
  store_i32(value + VERSION_BYTES, marker.coordinator_epoch);
  struct batch_options options = {.has_producer = true,
                                  .transactional = true,
                                  .producer_id = marker.producer_id,
                                  .producer_epoch = marker.producer_epoch,
                                  .base_sequence = NO_SEQUENCE};
  return build(builder, options, marker.commit ? CONTROL_COMMIT : CONTROL_ABORT, timestamp,
               (struct bytes){value, sizeof value});
}

bool batch_read_marker(const uint8_t *batch, struct transaction_marker *marker) {
  struct bytes value = {0};
  enum control_type type = batch_control_type(batch, &value);
  if ((type != CONTROL_ABORT && type != CONTROL_COMMIT) || value.size < MARKER_VALUE_BYTES)
    return false;
  *marker = (struct transaction_marker){.producer_id = batch_producer_id(batch),
                                        .producer_epoch = batch_producer_epoch(batch),
                                        .coordinator_epoch = load_i32(value.data + VERSION_BYTES),
                                        .commit = type == CONTROL_COMMIT};
  return true;
}

uint8_t *batch_build_pid_reset(struct batch_builder *builder, struct uuid id, int64_t timestamp) {
  /* The version, then a tag section of one field: count, tag, size, contents. */
  uint8_t value[VERSION_BYTES + 3 + sizeof id] = {0, 0, 1, PID_RESET_ID_TAG, sizeof id};
  memcpy(value + sizeof value - sizeof id, &id, sizeof id);
  return batch_build_control(builder, CONTROL_MIRROR_PID_RESET, timestamp,
                             (struct bytes){value, sizeof value});
}
