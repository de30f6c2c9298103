/* Changes a group from one protocol to the other, and keeps its offsets. Each conversion is one
 * write, and fails as shard_write() does. After one that succeeds, find the group again. */
#pragma once

#include "broker/group/group.h"
#include "broker/group/reconcile.h"

/* Makes a classic group one of KIP-848. Its members stay, and go on speaking the classic protocol.
 * Fails with ERR_GROUP_ID_NOT_FOUND if they cannot be carried over. */
error_code migration_upgrade(struct group *group, struct arena *arena, struct error *error);

/* Whether only classic members remain without `leaver`, which may be NULL, and policy allows it. */
bool migration_should_downgrade(const struct group *group, const struct modern_member *leaver);

/* Makes it a classic group of the other members, which then rebalances. */
error_code migration_downgrade(struct group *group, const struct modern_member *leaver,
                               struct arena *arena);

/* Fills in the topics, rack and owned partitions from a classic member's subscription. False if
 * that is malformed. */
bool migration_read_subscription(const struct image *image, struct bytes subscription,
                                 struct member_report *report, struct arena *arena);

/* A classic member's partitions, as SyncGroup carries them. */
struct bytes migration_assignment(const struct modern_member *member, struct arena *arena);

struct member_metadata_value_classic *
migration_classic_part(const struct join_group_request_protocol *protocols, int32_t count,
                       int32_t session_timeout_ms, struct arena *arena);

/* Whether every classic member of a KIP-848 group supports the protocol. */
bool migration_all_support(const struct group *group, const char *protocol_name);
