/* What the steps of an offset sync share: offset_reading.c reads the source's offsets, and
 * offset_storing.c stores them. Each step's calls run side by side, and one that fails costs only
 * its own subject. */
#pragma once

#include "broker/mirror/offset_options.h"
#include "broker/mirror/task.h"
#include "broker/wire/messages/groups.h"

struct synced_group {
  const char *name;
  int32_t coordinator; /* at the source; NO_NODE if two brokers claim it */
  bool is_read;
  struct offset_commit_request_topic *topics; /* each with one partition */
  int32_t topic_count;
  UT_hash_handle hh;
};

struct offset_sync {
  struct task task;
  struct offset_sync_options options;
  struct cluster_client *local;
  struct synced_group *groups;
  bool *listed_shards; /* by partition of __consumer_offsets, if the source says which it listed */
  int32_t shard_count;
  struct bounds *bounds;
  struct offset_sync_outcome outcome;
  void (*next_step)(struct offset_sync *sync);
};

/* A step counts as a call of its own, so that it also ends if it makes none. */
static inline void begin_step(struct offset_sync *sync,
                              void (*next_step)(struct offset_sync *sync)) {
  sync->next_step = next_step;
  sync->task.running_count = 1;
}

static inline void end_call(struct offset_sync *sync) {
  if (task_call_ended(&sync->task))
    sync->next_step(sync);
}

static inline void note_failure(struct offset_sync *sync, bool has_failed) {
  sync->outcome.has_gaps |= has_failed;
  sync->outcome.has_failed |= has_failed;
}

/* Sends a call of the running step. It gets a share of the whole time, so that one silent broker
 * leaves some for the steps after. */
static inline void ask(struct offset_sync *sync, struct cluster_client *cluster,
                       struct destination destination, struct exchange exchange) {
  enum { STEP_SHARE = 4, MAX_STEP_MS = 5000 };
  exchange.timeout_ms =
      min_i32(exchange.timeout_ms, min_i32(sync->options.timeout_ms / STEP_SHARE + 1, MAX_STEP_MS));
  sync->task.running_count++;
  cluster_client_send(cluster, &destination, &exchange, task_handle(&exchange));
}

/* Fills in the groups, and goes on to offset_sync_store(). */
void offset_sync_read(struct offset_sync *sync);

/* Adds an offset to the group's topics, which must have room, if its partition is being copied. */
void offset_sync_take(struct offset_sync *sync, struct synced_group *group, const char *name,
                      const struct offset_fetch_response_partition *fetched);

void offset_sync_store(struct offset_sync *sync);

/* Frees what offset_sync_take() has built outside the arena. */
void offset_sync_forget_bounds(struct offset_sync *sync);
