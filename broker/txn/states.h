/* A transaction's states, and what EndTxn does in each. */
#pragma once

#include "broker/base/util.h"

/* Under the numbers that Kafka stores. The last two are known by name, but never entered. */
enum transaction_state {
  TRANSACTION_EMPTY,
  TRANSACTION_ONGOING,
  TRANSACTION_PREPARE_COMMIT,
  TRANSACTION_PREPARE_ABORT,
  TRANSACTION_COMPLETE_COMMIT,
  TRANSACTION_COMPLETE_ABORT,
  TRANSACTION_DEAD,
  TRANSACTION_PREPARE_EPOCH_FENCE,
  TRANSACTION_STATE_COUNT,
};

/* Kafka's name, such as "PrepareCommit". */
const char *transaction_state_name(enum transaction_state state);

bool transaction_state_may_follow(enum transaction_state from, enum transaction_state to);

/* The outcome is decided, and its markers are being written. */
static inline bool transaction_state_is_ending(enum transaction_state state) {
  return state == TRANSACTION_PREPARE_COMMIT || state == TRANSACTION_PREPARE_ABORT;
}

enum end_caller {
  CALLER_OLDER_FLOW, /* with the present epoch */
  CALLER_CURRENT,    /* version 2, with the present epoch */
  CALLER_RETRYING,   /* version 2, with the epoch before */
  CALLER_COUNT,
};

enum end_verdict { END_INVALID, END_FENCED, END_BUSY, END_ALREADY_DONE, END_PROCEED };

enum end_verdict transaction_state_judge_end(enum transaction_state state, enum end_caller caller,
                                             bool commit);
