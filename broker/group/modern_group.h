/* A group under the protocol of KIP-848, which Kafka's tools call "consumer". Only the replay of
 * records changes this state, so a write that is refused changes nothing.
 *
 * The group's epoch rises when its members, their subscriptions or their topics change. The target
 * assignment is then computed for that epoch, and each member moves towards its own target. */
#pragma once

#include "broker/base/containers.h"
#include "broker/base/env.h"
#include "broker/group/name_set.h"
#include "broker/group/partition_set.h"

struct group;

enum { JOINING_EPOCH = 0, LEAVING_EPOCH = -1, STATIC_LEAVING_EPOCH = -2 };

/* Numbered as in the records. */
enum member_progress {
  MEMBER_STABLE,
  MEMBER_REVOKING, /* it keeps its epoch until it has given up `revoking` */
  MEMBER_WAITING,  /* for partitions that others have yet to give up */
};

struct current_assignment {
  int32_t epoch;
  int32_t previous_epoch;
  enum member_progress progress;
  struct partition_set assigned;
  struct partition_set revoking;
};

struct modern_member {
  struct group *group;
  char *id;
  const struct member_metadata_value *metadata; /* in `memory`; its topic names are a name set */
  struct arena memory;
  struct current_assignment current;
  struct partition_set target;
  struct env_timer session_timer;
  struct env_timer rebalance_timer;
  UT_hash_handle hh;
};

struct resolved_regex {
  char *pattern;
  struct name_set topics; /* in `memory` */
  struct arena memory;
  uint64_t seen_topics_version;
  int64_t resolved_ms;
  UT_hash_handle hh;
};

struct modern_group {
  int32_t epoch;
  int32_t target_epoch;
  int64_t metadata_hash; /* of the subscribed topics, as the epoch knew them */
  uint64_t seen_topics_version;
  const char *reported_state;
  struct modern_member *members;
  struct resolved_regex *regexes;
};

/* Leaves it zeroed. */
void modern_group_free(struct modern_group *modern);

/* Each gives NULL if there is none. */
struct modern_member *modern_member_find(const struct group *group, const char *id);
struct modern_member *modern_member_of_instance(const struct group *group, const char *instance_id);
struct resolved_regex *modern_regex_find(const struct group *group, const char *pattern);

/* Finds the sender of a request: by its instance id, unless that is NULL. Fails with
 * ERR_UNKNOWN_MEMBER_ID or ERR_FENCED_INSTANCE_ID. */
error_code modern_member_identify(const struct group *group, const char *id,
                                  const char *instance_id, struct modern_member **member);

struct modern_member *modern_member_add(struct group *group, const char *id);
void modern_member_remove(struct modern_member *member);
struct resolved_regex *modern_regex_add(struct group *group, const char *pattern);
void modern_regex_remove(struct group *group, struct resolved_regex *regex);

/* Whether it speaks the classic protocol, as members do while a group migrates. */
static inline bool modern_member_is_classic(const struct modern_member *member) {
  return member->metadata->classic_count > 0;
}

/* NULL unless it subscribes by one. */
const char *modern_member_regex(const struct modern_member *member);

/* The names that it lists, and those that its regular expression matched. */
struct name_set modern_member_topics(const struct modern_member *member, struct arena *arena);
struct name_set modern_group_topics(const struct group *group, struct arena *arena);

/* Whether a member other than `asker` has the partition, or has yet to give it up. */
bool modern_is_held_by_other(const struct modern_member *asker, struct partition_id partition);

/* "Empty", "Assigning", "Reconciling" or "Stable". */
const char *modern_state_name(const struct group *group);

/* Emits an event if the state is not the one last reported. */
void modern_report_state(struct group *group, const char *reason);
