/* An image as a run of batches, as KRaft stores it: a header, the records, a footer. */
#pragma once

#include "broker/metadata/records.h"

/* Appends the snapshot. Its batches carry `epoch`. */
void snapshot_encode(const struct image *image, int32_t epoch, int64_t timestamp,
                     struct buffer *snapshot);

/* Builds an empty image up, but for its end_offset. Free it afterwards, even after an error. */
error_code snapshot_decode(struct bytes snapshot, struct image *image, struct error *error);

/* Where a batch's records go. */
struct batch_target {
  struct image *image;
  struct image_changes *changes; /* may be NULL */
  /* Optional. It sees each record just before it is applied. */
  void (*before_record)(void *context, const struct metadata_record *record);
  void *context;
};

/* Applies a batch of the log or of a snapshot, and leaves end_offset to the caller. Control batches
 * hold nothing to apply. After an error the image holds a part of the batch. */
error_code image_apply_batch(const struct batch_target *target, const uint8_t *batch,
                             struct error *error);

struct batch_builder;

/* Adds a record to a batch that has been begun. */
void metadata_batch_add(struct batch_builder *builder, int64_t timestamp,
                        struct metadata_record record);
