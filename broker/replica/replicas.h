/* The partitions that this broker hosts: what other parts may do with them. */
#pragma once

#include "broker/base/broker_config.h"
#include "broker/base/env.h"
#include "broker/base/uuid.h"

struct log;
struct partition;
struct replicas;

/* NULL unless this broker hosts it. Valid until a watcher is told that it is removed. */
struct partition *replicas_find(const struct replicas *replicas, const char *topic, int32_t index);

struct partition_status {
  const char *topic;
  struct uuid topic_id;
  int32_t index;
  bool is_leader; /* and ready to serve */
  int32_t leader_epoch;
  int64_t high_watermark;
  struct log *log; /* for reading */
};

const struct partition_status *partition_status(const struct partition *partition);

/* A watcher in its owner's memory. It is never called while the node is being freed. */
struct replicas_watcher {
  /* Its leader, its leader epoch or another of its facts in the metadata may have changed. */
  void (*on_changed)(void *context, struct partition *partition);
  void (*on_removed)(void *context, struct partition *partition);
  void *context;
  struct replicas_watcher *next;
};

void replicas_watch(struct replicas *replicas, struct replicas_watcher *watcher);

/* Appends one batch that this broker built, and sets its offsets and epoch in place. Fails with
 * ERR_NOT_LEADER_OR_FOLLOWER, ERR_NOT_ENOUGH_REPLICAS or ERR_KAFKA_STORAGE_ERROR, leaving the log
 * as it was. No callback runs inside it. */
error_code partition_append_own(struct partition *partition, struct buffer *batch);

/* A wait for the high watermark, in its owner's memory. Cancel it before that memory goes. */
struct commit_waiter {
  /* ERR_NONE, or ERR_NOT_LEADER_OR_FOLLOWER when the leader epoch ends first. Waiters finish in the
   * order of their offsets, and then of their calls. There is no timeout. */
  void (*done)(void *context, error_code result);
  void *context;
  /* The rest belongs to the partition. */
  struct partition *partition; /* NULL when idle, and by the time `done` runs */
  int64_t offset;
  struct commit_waiter *prev, *next;
};

/* Waits on a leader until the high watermark reaches `offset`, which it may have already. `done`
 * never runs inside this call. */
void partition_await_commit(struct partition *partition, struct commit_waiter *waiter,
                            int64_t offset);
void commit_waiter_cancel(struct commit_waiter *waiter);
