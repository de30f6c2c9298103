/* A leader whose topic has sync holds: what each of those mirrors has committed, and the answers
 * that wait for it. The high watermark and the followers know nothing of this. */
#pragma once

#include "broker/replica/state.h"
#include "broker/replica/sync_state.h"

/* One mirror, in one leader epoch. */
struct mirror_ack {
  struct partition *partition;
  char *cluster_id;
  char *mirror_name;
  int64_t sequence; /* of its hold */
  bool degrades;
  int32_t timeout_ms;
  int32_t destination_epoch; /* of its latest report, or -1 */
  int64_t reported_offset;
  /* What was acknowledged lies below this. It is only ever above the report for writes that did
   * not wait: those from before the hold or this epoch, and those of a degraded spell. */
  int64_t owed_offset;
  /* Transactions from before are open below this, and their EndTxn may not wait either. Or -1. */
  int64_t unsettled_offset;
  /* Not reaching this offset in time begins an outage, and reaching one in time ends it. */
  int64_t due_offset;
  int64_t due_since_ms;
  struct env_timer due_timer;
  bool is_out;
  enum sync_state state;
  struct mirror_ack *next;
};

/* In its owner's memory. Cancel it before that memory goes. */
struct mirror_waiter {
  void (*done)(void *context, error_code result);
  void *context;
  /* The rest belongs to the partition. */
  struct partition *partition; /* NULL when idle, and by the time `done` runs */
  int64_t offset;
  int64_t since_ms;
  struct mirror_waiter *prev, *next;
};

static inline bool mirror_acks_are_needed(const struct partition *partition) {
  return UNLIKELY(partition->leading.mirror_acks != NULL);
}

/* Follows the topic's holds, on a leader. */
void mirror_acks_update(struct partition *partition, const struct image_topic *topic);

/* At the end of a leader epoch, which fails the waiters. The second drops them. */
void mirror_acks_end(struct partition *partition);
void mirror_acks_free(struct partition *partition);

/* Refuses an acks=all write during an outage of a mirror that does not degrade. */
error_code mirror_acks_admit(const struct partition *partition, struct error *error);

/* Waits until every mirror has committed all below `offset`, which is committed here, or has
 * degraded. Returns false, with `*result` set and no callback to come, if there is no need. */
bool mirror_acks_wait(struct partition *partition, struct mirror_waiter *waiter, int64_t offset,
                      error_code *result);
void mirror_waiter_cancel(struct mirror_waiter *waiter);

/* NULL unless that mirror holds the topic. */
struct mirror_ack *mirror_acks_find(const struct partition *partition, const char *cluster_id,
                                    const char *mirror_name);

/* The mirror's log is the same as this one below `offset`, and committed that far. */
void mirror_ack_take_report(struct mirror_ack *ack, int32_t destination_epoch, int64_t offset);

/* Whether a write below `offset` may still be waiting for a mirror. */
bool mirror_acks_lag_behind(const struct partition *partition, int64_t offset);
