/* Watching a run. Observers are told in the order of their arrival, at the very moment, so
 * world_now_us() and world_event_number() say when. Watching never changes the digest. An observer
 * may stop or start nodes and inject faults, but must not call into the node that it is told of. */
#pragma once

#include "sim/world/disk.h"

enum node_change {
  NODE_STARTED, /* told before its program starts */
  NODE_CRASHED,
  NODE_SHUT_DOWN,
  NODE_FAILED,     /* after its EVENT_FATAL */
  NODE_LOST_POWER, /* up or down before; the DISK_ changes that it causes follow */
};

enum disk_change_kind {
  DISK_CREATED,   /* a file, empty; or, in a power loss, back from removal with its contents */
  DISK_APPENDED,  /* `bytes` were added at `position` */
  DISK_TRUNCATED, /* it ends at `position` */
  DISK_RENAMED,   /* its path changed, through its own name or a directory's */
  DISK_REMOVED,   /* or replaced. The last word on this file: release `user` and set it to NULL. */
  DISK_TORN,      /* a power loss changed its size or contents from `position` on */
};

/* Told after the change, for files alone: a directory's change is told for each file below it. */
struct disk_change {
  enum disk_change_kind kind;
  struct sim_file *file;
  int64_t position;
  struct bytes bytes;
  bool by_power_loss;
};

/* A whole request or response, as its last byte is delivered. */
struct sim_message {
  struct sim_node *from;
  struct sim_node *to;
  uint64_t connection; /* from 1 */
  uint16_t port;       /* the listener's */
  bool is_request;     /* sent by the side that connected */
  struct bytes bytes;
};

enum connection_change {
  CONNECTION_REQUESTED,
  CONNECTION_ACCEPTED,
  CONNECTION_CLOSED,
  CONNECTION_RESET, /* or refused */
};

enum fault_kind {
  FAULT_CRASH,
  FAULT_POWER_LOSS,
  FAULT_SHUTDOWN,
  FAULT_RESTART,
  FAULT_PARTITION,
  FAULT_ISOLATE,
  FAULT_UNCLEAN_ELECTION,
  FAULT_PAUSE,
  FAULT_ELECT,
  FAULT_STALL_REPLICA,
  FAULT_SLOW_DISK,
  FAULT_DISK_FULL,
  FAULT_DISK_ERRORS,
  FAULT_CORRUPT,
  FAULT_HOLD_MESSAGE,
  FAULT_DELAY_MESSAGE,
  FAULT_DROP_RESPONSE,
  FAULT_WIPE,
  FAULT_TORN_WRITE,
  FAULT_FAILING_SYNC,
  FAULT_SLOW_LINK,
  FAULT_FLAP,
  FAULT_RESET_CONNECTIONS,
  FAULT_BRIDGE,
  FAULT_RING,
  FAULT_CLOCK_JUMP,
  FAULT_CLOCK_DRIFT,
  FAULT_KIND_COUNT,
};

/* What a fault hit. It lasts as long as the faults of the run. */
struct fault_report {
  uint32_t id; /* from 1 */
  enum fault_kind kind;
  const char *name;        /* of the kind */
  const char *description; /* such as "partition A-1 from A-2, A-3" */
  int64_t injected_us;
  int64_t healed_us; /* -1 until then */
  /* The nodes that it changed; one side of a partition; the replica that an election favours. */
  struct sim_nodes nodes;
  /* The other side of a partition; the replicas that an election passes over. */
  struct sim_nodes others;
  bool one_way; /* only traffic from `nodes` to `others` stalls */
  /* What it has really done so far, such as 3 "messages delayed". */
  uint64_t hits;
  const char *hit_unit;
  bool has_asked; /* an election has sent its request, which may be served after the fault */
  /* Only for a fault on one partition. */
  struct sim_cluster *cluster;
  const char *topic;
  int32_t partition;
};

/* Any callback may be NULL. */
struct world_observer {
  void *context;
  /* Told before each event runs, with its number and cause set. It must only look. */
  void (*on_step)(void *context, const struct world *world);
  void (*on_event)(void *context, struct sim_node *node, const struct event *event);
  void (*on_node)(void *context, struct sim_node *node, enum node_change change);
  void (*on_disk)(void *context, struct sim_node *node, const struct disk_change *change);
  /* A call to the node's disk has failed or is delayed, by trouble of this kind. */
  void (*on_disk_trouble)(void *context, struct sim_node *node, enum fault_kind kind);
  void (*on_message)(void *context, const struct sim_message *message);
  /* Told on arrival, like a message without bytes. Each end may hear of a connection's end.
   * It needs on_message too, and must only look. */
  void (*on_connection)(void *context, const struct sim_message *signal,
                        enum connection_change change);
  /* Told just before the fault takes effect, and again, with healed_us set, before it is healed. */
  void (*on_fault)(void *context, const struct fault_report *fault);
};

/* The observer is borrowed until it is removed or the world is freed. Its callbacks stay fixed.
 * Both calls are allowed from inside an observer. */
void world_observe(struct world *world, const struct world_observer *observer);
void world_unobserve(struct world *world, const struct world_observer *observer);

/* Tells the observers. */
void world_report_fault(struct world *world, const struct fault_report *fault);

/* Such as "isolate A-1 (deliveries stalled: 12)". The caller frees it. */
char *fault_outcome(const struct fault_report *fault);

/* Such as "crashed". */
const char *node_change_name(enum node_change change);
