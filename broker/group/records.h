/* Groups and offsets as records of __consumer_offsets, in Kafka's formats. */
#pragma once

#include "broker/group/group.h"
#include "broker/wire/messages/group_records.h"

/* Each adds a record to the shard's next write. A NULL `value` deletes the offset. */
void group_records_add_offset(struct group_shard *shard, const struct offset_commit_key *key,
                              const struct offset_commit_value *value);
void group_records_add_membership(const struct group *group);

/* The shard's `replay` operation. */
bool group_records_replay(void *state, const struct record *record);
