/* The handlers behind group_routes. Their part is a struct groups. */
#pragma once

#include "broker/group/group.h"

/* So that a text which holds a client's id still fits a string of the protocol. */
enum { MAX_ID_IN_TEXT = 1024 };

enum { MAX_COMMIT_BYTES = 2 << 20 }; /* more than any write takes */

/* membership.c */
void handle_join_group(void *part, struct request *request);
void handle_sync_group(void *part, struct request *request);
void handle_heartbeat(void *part, struct request *request);
void handle_leave_group(void *part, struct request *request);

/* Whether the join is to be answered with an id to join with (KIP-394). */
bool join_needs_invitation(const struct request *request);

/* Whether a SyncGroup names something else. It need not name anything. */
static inline bool claim_differs(const char *claimed, const char *actual) {
  return claimed && !text_equal(claimed, actual);
}

/* modern_heartbeat.c and modern_describe.c */
void handle_consumer_group_heartbeat(void *part, struct request *request);
void handle_consumer_group_describe(void *part, struct request *request);

/* offset_commit.c */
void handle_offset_commit(void *part, struct request *request);

struct committer {
  const char *member_id;
  const char *instance_id;
  int32_t generation; /* or member epoch */
  bool is_transactional;
  int16_t version; /* of its request */
};

/* Whether it may commit for the group, which may be NULL. */
error_code check_committer(struct group *group, const struct committer *committer);

/* Checks the epoch that a member of a KIP-848 group gives with a commit or a fetch of offsets. */
error_code check_member_epoch(const struct modern_member *member, int32_t epoch);

/* The record's value for a commit to a partition that exists. */
struct offset_commit_value offset_value_of(const struct groups *service,
                                           const struct image_topic *topic,
                                           const struct offset_commit_request_partition *commit);

/* Whether the partition exists, and the metadata fits. */
error_code check_commit(const struct groups *service, const struct image_topic *topic,
                        const struct offset_commit_request_partition *commit);

/* txn_offset_commit.c */
void handle_txn_offset_commit(void *part, struct request *request);

/* deletion.c */
void handle_delete_groups(void *part, struct request *request);
void handle_offset_delete(void *part, struct request *request);

/* offset_fetch.c */
void handle_offset_fetch(void *part, struct request *request);

/* discovery.c */
void handle_find_coordinator(void *part, struct request *request);
void handle_list_groups(void *part, struct request *request);
void handle_describe_groups(void *part, struct request *request);
