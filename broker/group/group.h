/* What a group coordinator holds in memory: shards, their groups, and each group's members and
 * offsets. The files beside this one change it. */
#pragma once

#include "broker/coordinator/coordinator.h"
#include "broker/wire/messages/groups.h"

struct groups {
  struct env *env;
  const struct broker_config *config;
  const struct image *image;
  struct coordinator *coordinator;
};

struct group_shard {
  struct groups *service;
  struct shard *shard;
  struct group *groups;
  bool is_loaded;
  struct arena scratch; /* for the length of one call */
};

enum group_state { GROUP_EMPTY, GROUP_PREPARING, GROUP_COMPLETING, GROUP_STABLE };

struct member {
  struct group *group;
  char *id;
  char *client_id;
  char *client_host;
  int32_t session_timeout_ms;
  int32_t rebalance_timeout_ms;
  struct join_group_request_protocol *protocols; /* by preference, in `protocol_memory` */
  int32_t protocol_count;
  struct arena protocol_memory;
  struct buffer assignment;
  struct request *held_join;
  struct request *held_sync;
  bool owes_sync; /* in this generation */
  struct env_timer session_timer;
  UT_hash_handle hh;
};

struct committed_offset {
  int32_t partition;
  int32_t leader_epoch;
  int64_t offset;
  int32_t committed_in_epoch;
  struct uuid topic_id;
  struct buffer metadata;
  UT_hash_handle hh;
};

struct topic_offsets {
  char *name;
  struct committed_offset *partitions;
  UT_hash_handle hh;
};

/* A group lasts as long as its shard. */
struct group {
  struct group_shard *shard;
  struct env *env;
  char *id;
  enum group_state state;
  int32_t generation;
  char *protocol_type;      /* NULL if it never had a member */
  char *protocol_name;      /* NULL while it is empty */
  struct member *members;   /* the first is the leader */
  struct member *invited;   /* were given an id, and have yet to join with it */
  struct env_timer timer;   /* ends the initial delay, the wait for joins or the wait for syncs */
  bool is_in_initial_delay; /* the next two count only then */
  bool grew_in_delay;
  int64_t delay_left_ms;
  bool is_emptiness_unstored;    /* counts only while it is empty */
  int32_t assignments_in_flight; /* written, and not known to be committed */
  int32_t assigned_generation;   /* of the last of those */
  struct topic_offsets *offsets;
  UT_hash_handle hh;
};

/* Fails as coordinator_find_shard() does. */
error_code group_shard_find(struct groups *service, const char *group_id,
                            struct group_shard **shard);

/* NULL if there is none. */
struct group *group_find(const struct group_shard *shard, const char *id);
struct group *group_find_or_add(struct group_shard *shard, const char *id);

/* Leaves the shard's map alone, and drops held requests unanswered. */
void group_free(struct group *group);

/* Kafka's name, such as "PreparingRebalance". */
const char *group_state_name(enum group_state state);

/* The member is in none of the group's maps. */
struct member *member_new(struct group *group, const char *id);
void member_free(struct member *member);

/* Searches `members` or `invited`. NULL if there is none. */
struct member *member_find(struct member *map, const char *id);
void member_add(struct member **map, struct member *member);

/* Both copy. */
void member_set_protocols(struct member *member,
                          const struct join_group_request_protocol *protocols, int32_t count);
void member_set_assignment(struct member *member, struct bytes assignment);

/* NULL unless the member supports it. */
const struct join_group_request_protocol *member_protocol(const struct member *member,
                                                          const char *name);

/* The member's metadata for the group's protocol, or none. */
struct bytes member_subscription(const struct member *member);

/* Whether every member supports the protocol. */
bool group_supports(const struct group *group, const char *protocol_name);

/* NULL if nothing is committed. */
struct committed_offset *group_offset(const struct group *group, const char *topic,
                                      int32_t partition);
struct committed_offset *group_offset_or_add(struct group *group, const char *topic,
                                             int32_t partition);
void group_remove_offset(struct group *group, const char *topic, int32_t partition);
