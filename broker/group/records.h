/* Groups and offsets as records of __consumer_offsets, in Kafka's formats. */
#pragma once

#include "broker/group/group.h"
#include "broker/wire/messages/group_records.h"

/* A key begins with its kind and a value with its version, each an int16. */
struct record_format {
  int16_t kind;
  const struct wire_type *key;
  int16_t value_version;
  const struct wire_type *value;
};

/* Each adds records to the shard's next write. A NULL `value` makes a tombstone. */
void group_records_add(struct group_shard *shard, struct record_format format, const void *key,
                       const void *value);
void group_records_add_offset(struct group_shard *shard, const struct offset_commit_key *key,
                              const struct offset_commit_value *value);
void group_records_add_classic(struct group_shard *shard, const char *group_id,
                               const struct group_metadata_value *value);
void group_records_add_membership(struct group *group);

/* For a group of either protocol, but not for its offsets. */
void group_records_add_tombstones(const struct group *group);

/* No more than an offset's record takes, without its metadata. */
size_t group_records_offset_size(const struct offset_commit_key *key);

/* Reads a record's value. NULL if it is malformed, or a tombstone. */
void *versioned_decode(const struct wire_type *type, struct bytes value, struct arena *arena);

/* Makes it the group's committed offset. */
void group_store_offset(struct group *group, const struct offset_commit_key *key,
                        const struct offset_commit_value *value);

/* The shard's `replay` and `replay_pending` operations. */
bool group_records_replay(void *state, const struct record *record);
bool group_records_replay_pending(void *state, int64_t producer_id, const struct record *record);
