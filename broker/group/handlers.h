/* The handlers behind group_routes. Their part is a struct groups. */
#pragma once

#include "broker/group/group.h"

/* membership.c */
void handle_join_group(void *part, struct request *request);
void handle_sync_group(void *part, struct request *request);
void handle_heartbeat(void *part, struct request *request);
void handle_leave_group(void *part, struct request *request);

/* Finds the member of a group, which may be NULL, and checks its generation. Fails with
 * ERR_UNKNOWN_MEMBER_ID or ERR_ILLEGAL_GENERATION. */
error_code find_current_member(struct group *group, const char *member_id, int32_t generation,
                               struct member **member);

/* offset_commit.c */
void handle_offset_commit(void *part, struct request *request);

/* Deletes the offsets of topics that are gone, since a mirror can bring a topic's id back. */
void delete_orphaned_offsets(struct group_shard *shard);

/* offset_fetch.c */
void handle_offset_fetch(void *part, struct request *request);

/* discovery.c */
void handle_find_coordinator(void *part, struct request *request);
void handle_list_groups(void *part, struct request *request);
void handle_describe_groups(void *part, struct request *request);
