/* The cluster's metadata: what the records of the metadata log add up to. Only applying a record
 * changes it, and a snapshot replaces it whole, so keep no pointer into it across callbacks. */
#pragma once

#include "broker/base/address.h"
#include "broker/base/containers.h"
#include "broker/base/node_list.h"
#include "broker/base/properties.h"
#include "broker/base/uuid.h"
#include "broker/metadata/acls.h"
#include "broker/metadata/quotas.h"
#include "broker/metadata/topic_name.h"

enum config_resource {
  RESOURCE_TOPIC = 2,
  RESOURCE_BROKER = 4,
  RESOURCE_BROKER_LOGGER = 8,
  RESOURCE_CLIENT_METRICS = 16,
  RESOURCE_GROUP = 32,
  RESOURCE_MIRROR = 64,
};

/* The name of the broker resource whose configs are every broker's defaults. */
#define ALL_BROKERS ""

/* The dynamic configs of a broker or a group. It exists while it has any. */
struct image_resource {
  char *name;
  struct properties configs;
  UT_hash_handle hh;
};

struct image_endpoint {
  char *listener_name;
  struct address address;
};

struct image_broker {
  int32_t id;
  int64_t epoch;
  struct uuid incarnation;
  bool fenced;
  char *rack;
  VECTOR(struct image_endpoint) endpoints;
  UT_hash_handle hh;
};

enum { MAX_REPLACED_EPOCHS = 8 };

/* Records that a cut removed because the source's history lacks them, and not just to copy them
 * again. Whoever has read one must go back to `offset`. */
struct replaced_tail {
  int64_t offset;
  int32_t count; /* of their last leader epochs, newest first; 0 if there were none */
  int32_t epochs[MAX_REPLACED_EPOCHS];
  int64_t ends[MAX_REPLACED_EPOCHS];
};

/* The leader's log as it asked for a cut. It holds all that is committed, which no replica's high
 * watermark is sure to show. */
struct salvage_order {
  int64_t start_offset;
  int64_t end_offset; /* 0 if the cut removes nothing worth keeping */
  int32_t last_epoch;
};

/* An order to every replica: keep nothing from `offset` on, nor of an epoch above `last_epoch`. */
struct mirror_cut {
  int32_t leader_epoch; /* each cut starts a leader epoch, which is also its id */
  int64_t offset;
  int32_t last_epoch;
  bool limits_commits; /* group offsets committed in earlier epochs are clamped to it */
  struct replaced_tail replaced;
  /* It removes a stop's aborts, of transactions that begin this many offsets below it. The source
   * may commit them, so group offsets are clamped that much lower. */
  int64_t reopened_count;
  struct salvage_order salvage;
};

/* The epoch's index, or -1. */
static inline int32_t replaced_tail_find(const struct replaced_tail *tail, int32_t epoch) {
  int32_t index = tail->count - 1;
  while (index >= 0 && tail->epochs[index] != epoch)
    index--;
  return index;
}

struct image_partition_mirror {
  bool read_only;                 /* from a mirror's start until its stop has completed */
  bool aligned;                   /* since that start */
  int32_t start_epoch;            /* the leader epoch that began with that start, or -1 */
  int32_t last_cut_epoch;         /* -1 if none; it outlasts pruning */
  int32_t pruned_cut_epoch;       /* cuts up to this may be missing from the list; 0 if none is */
  VECTOR(struct mirror_cut) cuts; /* oldest first */
  int32_t recovery_count;         /* how often an operator has recovered it since that start */
  /* The offsets that the latest recovery allows one cut to drop. The end is 0 if there are none. */
  int64_t consent_offset;
  int64_t consent_end_offset;
};

struct image_partition {
  int32_t leader;      /* or NO_NODE */
  int32_t last_leader; /* the leader, or the one before it was left without */
  int32_t leader_epoch;
  int32_t leader_since_epoch; /* the epoch in which this leader was last elected */
  int32_t partition_epoch;
  struct node_list replicas;
  struct node_list isr;
  struct node_list elr; /* eligible leader replicas (KIP-966) */
  struct node_list last_known_elr;
  /* During a reassignment, the replicas that are new, and those that go when it completes. */
  struct node_list adding;
  struct node_list removing;
  struct image_partition_mirror mirror;
};

enum mirror_desired_state { DESIRED_MIRRORING, DESIRED_PAUSED, DESIRED_STOPPED };

/* The numbers of both are stored. */
enum promotion { PROMOTION_NONE, PROMOTION_BEGUN, PROMOTION_DONE };
enum hold_kind { HOLD_FENCE, HOLD_SYNC_REFUSE, HOLD_SYNC_DEGRADE };

/* What another cluster's mirror has asked of a topic here. A mirror has at most a fence and a sync
 * hold on it. See holds.h. */
struct image_hold {
  char *cluster_id;
  char *mirror_name;
  enum hold_kind kind;
  int64_t sequence; /* orders that mirror's requests */
  bool is_released; /* and only kept so that an older request cannot bring it back */
};

struct image_topic {
  char *name;
  char *metric_name; /* with '_' for each '.' */
  struct uuid id;
  struct properties configs;        /* overrides only */
  struct properties copied_configs; /* those of them that a mirror set, and so may remove */
  struct image_partition *partitions;
  int32_t partition_count;
  char *mirror_name; /* NULL unless it belongs to a mirror, running or stopped */
  enum mirror_desired_state mirror_desired;
  bool is_matched_by_name;  /* its source had no topic ids, so one that it gains is not this one */
  enum promotion promotion; /* since its mirror's latest start */
  int64_t promotion_sequence; /* of the fence that it asks for, or of its abort; else 0 */
  VECTOR(struct image_hold) holds;
  UT_hash_handle hh; /* by name */
  UT_hash_handle by_id;
  UT_hash_handle by_metric_name;
};

struct image_mirror {
  char *name;
  struct uuid request_id; /* of its creation, then a random one after each command */
  int64_t sequence;       /* the offset of its latest command in the metadata log; 0 if unknown */
  bool discovers;         /* whether new topics that match its patterns are started */
  bool is_paused;         /* as a whole, which suspends that */
  bool copies_acls;       /* its config is from someone who may create ACLs */
  bool was_sync;          /* at any time, so it may have holds to withdraw */
  struct properties configs;
  struct acl_table acls; /* those of the cluster's that it copied, and so may remove */
  UT_hash_handle hh;
};

struct image {
  int64_t end_offset; /* it holds the records below this */
  char *cluster_id;   /* NULL until the first controller has chosen one */
  int64_t next_producer_id;
  /* Above the leader epoch of every partition that was deleted, or 0 if none was. */
  int32_t unused_leader_epoch;
  struct image_broker *brokers; /* in the order of their ids */
  struct image_topic *topics;
  struct image_topic *topics_by_id;
  struct image_topic *topics_by_metric_name;
  struct image_mirror *mirrors;
  struct image_scram_user *scram_users; /* see scram_users.h */
  struct image_resource *broker_configs;
  struct image_resource *group_configs;
  struct acl_table acls;
  struct quota_table quotas;
};

/* Leaves it zeroed, which is an empty image. */
void image_free(struct image *image);

/* Each gives NULL for what does not exist. */
const struct image_broker *image_broker(const struct image *image, int32_t id);
const struct image_topic *image_topic(const struct image *image, const char *name);
const struct image_topic *image_topic_by_id(const struct image *image, struct uuid id);
const struct image_topic *image_topic_by_metric_name(const struct image *image, const char *name);
const struct image_mirror *image_mirror(const struct image *image, const char *name);
const struct address *image_broker_address(const struct image *image, int32_t id,
                                           const char *listener_name);

static inline const struct image_partition *image_partition(const struct image_topic *topic,
                                                            int32_t index) {
  return topic && index >= 0 && index < topic->partition_count ? &topic->partitions[index] : NULL;
}

static inline bool image_partition_is_reassigning(const struct image_partition *partition) {
  return partition->adding.count > 0 || partition->removing.count > 0;
}

/* The dynamic configs of a topic, a broker or a group. Empty, not NULL, if there are none. */
const struct properties *image_configs(const struct image *image, enum config_resource type,
                                       const char *name);

/* Registered and not fenced. */
bool image_broker_is_live(const struct image *image, int32_t id);

/* Whether the topic belongs to a mirror, and its stop has not completed on every partition. */
bool image_topic_is_mirroring(const struct image_topic *topic);

/* Whether any topic of the mirror is being copied or is paused. */
bool image_mirror_is_running(const struct image *image, const char *name);

/* Whether the ACL is here only because mirrors have copied it. */
bool image_acl_is_copied(const struct image *image, const struct acl *acl);

enum { WHOLE_TOPIC = -1 };

struct topic_change {
  struct uuid topic_id; /* a deleted topic is no longer in the image */
  int32_t partition;    /* WHOLE_TOPIC: created, deleted, or its configs or mirror changed */
};

/* What a run of records touched. A subject may be listed more than once. */
struct image_changes {
  bool everything; /* the image was replaced, and the rest says nothing */
  bool brokers;
  bool broker_configs;
  bool mirrors; /* a mirror or its configs */
  VECTOR(struct topic_change) topics;
};
