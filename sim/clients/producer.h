/* An application that writes records at a steady rate, through a producer that behaves as Kafka's
 * Java client does. It is a node of its own, which faults can crash and restart. */
#pragma once

#include "broker/wire/compression.h"
#include "sim/world/cluster.h"

struct history;
struct producer;

enum { ACKS_ALL = -1 };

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
};

/* The Java client's defaults, and 100 records of 100 bytes a second. */
struct producer_options producer_default_options(void);

/* Copies the options, checks them and starts the node. NULL on an error. */
struct producer *producer_create(struct history *history, const struct producer_options *options,
                                 struct error *error);

/* Only after world_free(). */
void producer_free(struct producer *producer);

struct sim_node *producer_node(const struct producer *producer);

/* 0 pauses it. Fails on a negative or absurd rate. */
error_code producer_set_rate(struct producer *producer, double records_per_second,
                             struct error *error);

/* Starts afresh against `cluster`, as a restart would, even if it was down or stopped. What was
 * unacknowledged has an unknown outcome. */
void producer_move_to(struct producer *producer, struct sim_cluster *cluster);

/* Makes no more records, and flushes. That takes at most the delivery timeout. */
void producer_stop(struct producer *producer);

/* Whether it was told to stop, and has no record left whose outcome it waits for. */
bool producer_is_stopped(const struct producer *producer);
