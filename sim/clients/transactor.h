/* A producer's transactions, in both flows, as the Java client's transaction manager runs them.
 *
 * It also does what an application must do about errors: it aborts after an abortable one, and
 * after a fatal one it replaces the producer by a new one of the same transactional id. */
#pragma once

#include "broker/wire/messages/transactions.h"
#include "sim/clients/sender.h"

enum transactor_state {
  TRANSACTOR_INITIALIZING,
  TRANSACTOR_READY,
  TRANSACTOR_OPEN,
  TRANSACTOR_COMMITTING,
  TRANSACTOR_ABORTING,
  TRANSACTOR_FAILED, /* until the new producer starts */
};

struct transactor {
  struct sender *sender;
  const struct transaction_options *options;
  struct transaction_counts *counts;
  enum transactor_state state;
  bool was_committed; /* the latest transaction, as far as is known */
  int64_t begun_ms;

  bool knows_flow;
  bool will_abort; /* on purpose, once all is written */
  bool has_added_group;
  bool has_sent_end;
  struct txn_offset_commit_request *offsets; /* until they are acknowledged */
  struct arena arena;                        /* for the length of a transaction */
  struct call call;
  int32_t unanswered_count; /* of the running call */
  struct env_timer restart_timer;
};

/* In the caller's memory. The sender is open, and its options are transactional. */
void transactor_open(struct transactor *transactor, struct sender *sender,
                     struct transaction_counts *counts);

/* Before the sender is freed. It tells the history nothing. */
void transactor_free(struct transactor *transactor);

/* Use it in place of sender_run(). */
int64_t transactor_run(struct transactor *transactor, int64_t now_ms);

/* Whether records may be appended, after transactor_begin() unless one is open. */
static inline bool transactor_takes_records(const struct transactor *transactor) {
  return transactor->state == TRANSACTOR_READY || transactor->state == TRANSACTOR_OPEN;
}

static inline bool transactor_is_in_transaction(const struct transactor *transactor) {
  return transactor->state >= TRANSACTOR_OPEN && transactor->state <= TRANSACTOR_ABORTING;
}

void transactor_begin(struct transactor *transactor);

/* When the application is to end the open transaction, or INT64_MAX. */
int64_t transactor_end_due_ms(const struct transactor *transactor);

/* Commits the open transaction, or aborts it as often as the options say. `offsets`, unless NULL,
 * has the group's fields and the topics; it is copied. */
void transactor_end(struct transactor *transactor, const struct txn_offset_commit_request *offsets);

/* Aborts the open transaction, if there is one whose end has not begun. */
void transactor_abort(struct transactor *transactor);
