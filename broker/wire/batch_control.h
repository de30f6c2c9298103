/* Control batches: one record whose key is a version and a type. Each builder here uses `builder`
 * as batch_builder_finish() does, and leaves offset and leader epoch at 0. */
#pragma once

#include "broker/base/uuid.h"
#include "broker/wire/batch_builder.h"

enum control_type {
  CONTROL_NONE = -1,
  CONTROL_ABORT = 0,
  CONTROL_COMMIT = 1,
  CONTROL_LEADER_CHANGE = 2,
  CONTROL_SNAPSHOT_HEADER = 3,
  CONTROL_SNAPSHOT_FOOTER = 4,
  CONTROL_MIRROR_PID_RESET = 7,
};

/* The type of a whole batch's control record, which may be one not listed above. CONTROL_NONE for
 * a data batch, and for a control batch that is malformed or was emptied by compaction. `value`,
 * unless NULL, receives the record's value. */
enum control_type batch_control_type(const uint8_t *batch, struct bytes *value);

/* A control batch of no producer. */
uint8_t *batch_build_control(struct batch_builder *builder, enum control_type type,
                             int64_t timestamp, struct bytes value);

struct transaction_marker {
  int64_t producer_id;
  int16_t producer_epoch;
  int32_t coordinator_epoch;
  bool commit;
};

uint8_t *batch_build_marker(struct batch_builder *builder, struct transaction_marker marker,
                            int64_t timestamp);

/* Fails unless the batch is an ABORT or a COMMIT. */
bool batch_read_marker(const uint8_t *batch, struct transaction_marker *marker);

/* `id` is random, so that no two resets compare equal when two logs are searched for a joint. */
uint8_t *batch_build_pid_reset(struct batch_builder *builder, struct uuid id, int64_t timestamp);
