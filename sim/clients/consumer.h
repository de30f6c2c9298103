/* One process of a consumer group's member. Its two halves share this state: membership.c decides
 * which partitions it holds, and fetching.c reads them. */
#pragma once

#include "broker/replica/fetch_session_client.h"
#include "sim/clients/brokers.h"
#include "sim/clients/consumer_group.h"
#include "sim/clients/history.h"

enum { NO_OFFSET = -1, NO_EPOCH = -1 };

/* An offset, and the leader epoch of the record before it (KIP-320). */
struct position {
  int64_t offset;
  int32_t epoch;
};

enum assigned_state {
  AWAITING_COMMITTED, /* the coordinator has yet to say where it starts */
  AWAITING_RESET,
  AWAITING_VALIDATION,
  FETCHING,
};

struct assigned_partition {
  struct consumer *consumer;
  const char *topic; /* one of the options' */
  int32_t index;
  enum assigned_state state;
  struct position fetched;
  struct position processed; /* what a commit stores; NO_OFFSET until it has a position */
  struct position committing;
  int32_t leader; /* NO_NODE if the metadata names none, or is stale */
  int32_t leader_epoch;
  int32_t newest_epoch; /* metadata of an older one is stale */
  int32_t queued_count; /* batches that wait to be processed */
  struct fetch_item item;
  struct fetcher *fetcher; /* while the item is added */
  struct call lookup;      /* ListOffsets or OffsetForLeaderEpoch */
  int64_t asked_us;
  struct env_timer backoff;
};

/* The unprocessed part of a fetched batch. */
struct delivery {
  struct assigned_partition *partition;
  struct history_batch *batch;
  int64_t base_offset;
  int64_t from_offset;
  struct position end;
  bool is_control;
};

struct consumer {
  struct sim_node *node;
  struct env *env;
  const struct consumer_group_options *options;
  struct history_client *history;
  struct consumer_status *status;
  struct brokers brokers;
  struct arena arena; /* for the length of one call */

  struct assigned_partition *partitions; /* a topic's lie together */
  int32_t partition_count;

  struct fetcher *fetchers;
  VECTOR(struct delivery) deliveries;
  size_t next_delivery;
  struct env_timer processing_timer;
  int64_t unpaid_us; /* processing time below the timer's resolution */
  /* The application has been through all that was fetched: of one partition, and of all. */
  void (*on_partition_done)(struct assigned_partition *partition);
  void (*on_poll_done)(struct consumer *consumer);
};
