/* The records of the metadata log: their framing, what they do to an image, and the way back from
 * an image to records. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/wire/messages/metadata_records.h"

/* A decoded record: {&topic_record_type, &topic_record}. */
struct metadata_record {
  const struct wire_type *type;
  const void *body;
};

/* How a PartitionRecord's leader came about. The numbers are stored. */
enum election {
  ELECTION_NONE = 0, /* the leader stayed */
  ELECTION_CREATED = 1,
  ELECTION_FROM_ISR = 2,
  ELECTION_PREFERRED = 3,
  ELECTION_FROM_ELR = 4,
  ELECTION_LAST_KNOWN_LEADER = 5,
  ELECTION_UNCLEAN = 6,
  ELECTION_NO_CANDIDATE = 7,
  ELECTION_LONGEST_LOG = 8,
};

/* Appends a record's value: frame version, type, version, fields. */
void metadata_record_encode(struct metadata_record record, struct buffer *value);

/* ERR_UNSUPPORTED_DATA_FORMAT for an unknown type or version, or ERR_CORRUPT_MESSAGE. */
error_code metadata_record_decode(struct bytes value, struct arena *arena,
                                  struct metadata_record *record, struct error *error);

/* Leaves end_offset to the caller. Fails, changing nothing, if the record does not fit the image.
 * `changes` may be NULL. */
error_code image_apply(struct image *image, struct metadata_record record,
                       struct image_changes *changes, struct error *error);

/* Passes on records that build an equal image from an empty one. Each is borrowed for the call. */
void image_write(const struct image *image,
                 void (*write)(void *context, struct metadata_record record), void *context);

/* `copy` must be empty. */
void image_copy(struct image *copy, const struct image *image);

/* Records that restate their subject, to be changed and written. They borrow from it. */
struct broker_record broker_record_of(const struct image_broker *broker, struct arena *arena);
struct partition_record partition_record_of(struct uuid topic_id, int32_t index,
                                            const struct image_partition *partition);
struct mirror_partition_record
mirror_partition_record_of(struct uuid topic_id, int32_t index,
                           const struct image_partition_mirror *mirror, struct arena *arena);
struct mirror_topic_state_change_record mirror_topic_record_of(const struct image_topic *topic);
