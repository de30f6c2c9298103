/* Sends what a producer has accumulated, retries it, and tells the history each outcome. */
#pragma once

#include "sim/clients/accumulator.h"

/* The transaction that the batches belong to, which transactor.c begins and ends. */
struct sender_transaction {
  enum transaction_flow flow;
  struct history_transaction *record;
  bool is_started;  /* the coordinator may know of it */
  error_code error; /* why its first batch failed */
};

struct sender {
  struct env *env;
  const struct producer_options *options;
  struct history_client *history;
  struct brokers brokers;
  struct accumulator accumulator;
  struct codecs codecs;
  struct arena arena;
  struct producer_identity identity;
  struct call identity_call;
  int64_t identity_due_ms;
  struct sender_transaction transaction;
  struct flight *flights;
  struct flight *spare_flights;
  bool is_flushing; /* nothing lingers */
  /* Something arrived, so sender_run() may get further. */
  void (*on_progress)(struct sender *sender);
};

/* In the caller's memory. `options` is borrowed. */
void sender_open(struct sender *sender, struct sim_node *node,
                 const struct producer_options *options, struct history_client *history,
                 void (*on_progress)(struct sender *sender));

/* It tells the history nothing. */
void sender_free(struct sender *sender);

/* Starts afresh, as a new producer would. Its batches have failed. Not from on_progress. */
void sender_reopen(struct sender *sender);

/* Forgets the batches that have never been sent. */
void sender_drop_unsent(struct sender *sender);

/* Expires and sends what is due. Returns when it should run next, or INT64_MAX. */
int64_t sender_run(struct sender *sender, int64_t now_ms);

/* Takes one batch that was sent and has no outcome, for a process that has ended. NULL if none is
 * left. */
struct history_batch *sender_take_unanswered(struct sender *sender);
