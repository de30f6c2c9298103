/* An application that writes records at a steady rate, through a producer that behaves as Kafka's
 * Java client does. It is a node of its own, which faults can crash and restart. */
#pragma once

#include "broker/wire/compression.h"
#include "sim/clients/history_transactions.h"
#include "sim/world/cluster.h"

struct producer;

enum { ACKS_ALL = -1 };

struct transaction_options {
  const char *id; /* NULL for a producer without transactions */
  enum transaction_flow flow;
  int32_t timeout_ms;  /* transaction.timeout.ms */
  int32_t duration_ms; /* from a transaction's first record until the application ends it */
  double abort_share;  /* from 0 to 1: how many it aborts on purpose */
};

error_code transaction_options_check(const struct transaction_options *options,
                                     struct error *error);

/* What has become of a client's transactions, over all its processes. */
struct transaction_counts {
  int64_t committed;
  int64_t aborted;
  int64_t unknown; /* commits that failed after their EndTxn went out */
  int64_t abortable_errors;
  int64_t stale_offsets; /* those of them in which a group refused a member's offsets */
  int64_t epoch_bumps;   /* that it asked for itself */
  int64_t restarts;      /* after a fatal error */
  int64_t fenced;        /* errors of either kind in which its epoch was refused */
};

struct producer_options {
  const char *name; /* of its node; unique */
  struct sim_cluster *cluster;
  const struct sim_cluster *at; /* where it sits; NULL for beside whichever cluster it uses */
  struct sim_user *user;        /* see user.h; may be NULL */
  struct text_list topics;      /* written to in turn */
  double records_per_second;
  int32_t value_bytes;
  int32_t key_count;      /* distinct keys; with 0, records have none and partitioning is sticky */
  double compressibility; /* from 0 to 1: the share of a value that is not random */
  int16_t acks;           /* ACKS_ALL, 0 or 1 */
  int32_t linger_ms;
  enum compression compression;
  bool idempotent; /* needs ACKS_ALL */
  int32_t batch_bytes;
  int64_t buffer_bytes; /* while this much is unacknowledged, the application blocks */
  int32_t request_timeout_ms;
  int32_t delivery_timeout_ms;
  struct transaction_options transactions; /* need idempotence */
};

/* The Java client's defaults, and 100 records of 100 bytes a second. */
struct producer_options producer_default_options(void);

/* Copies the options, checks them and starts the node. NULL on an error. */
struct producer *producer_create(struct history *history, const struct producer_options *options,
                                 struct error *error);

/* Only after world_free(). */
void producer_free(struct producer *producer);

struct sim_node *producer_node(const struct producer *producer);

struct transaction_counts producer_counts(const struct producer *producer);

/* 0 pauses it. Fails on a negative or absurd rate. */
error_code producer_set_rate(struct producer *producer, double records_per_second,
                             struct error *error);

/* Starts afresh against `cluster`, as a restart would, even if it was down or stopped. What was
 * unacknowledged has an unknown outcome. */
void producer_move_to(struct producer *producer, struct sim_cluster *cluster);

/* Makes no more records, flushes and ends its transaction, or gives up in time. */
void producer_stop(struct producer *producer);

/* Whether it was told to stop, and has no record left whose outcome it waits for. */
bool producer_is_stopped(const struct producer *producer);
