#include "broker/txn/states.h"

#define TO(state) (1U << TRANSACTION_##state)

/* Version 2 may abort without having added a partition. */
#define AFTER_IDLE (TO(EMPTY) | TO(ONGOING) | TO(PREPARE_ABORT))

static const struct {
  const char *name;
  unsigned successors;
} STATES[TRANSACTION_STATE_COUNT] = {
    [TRANSACTION_EMPTY] = {"Empty", AFTER_IDLE},
    [TRANSACTION_ONGOING] = {"Ongoing", TO(ONGOING) | TO(PREPARE_COMMIT) | TO(PREPARE_ABORT)},
    [TRANSACTION_PREPARE_COMMIT] = {"PrepareCommit", TO(COMPLETE_COMMIT)},
    [TRANSACTION_PREPARE_ABORT] = {"PrepareAbort", TO(COMPLETE_ABORT)},
    [TRANSACTION_COMPLETE_COMMIT] = {"CompleteCommit", AFTER_IDLE},
    [TRANSACTION_COMPLETE_ABORT] = {"CompleteAbort", AFTER_IDLE},
    [TRANSACTION_DEAD] = {"Dead", 0},
    [TRANSACTION_PREPARE_EPOCH_FENCE] = {"PrepareEpochFence", 0},
};

/* Each pair is for an abort, then for a commit. */
/* clang-format off */
static const enum end_verdict END_VERDICTS[TRANSACTION_STATE_COUNT][CALLER_COUNT][2] = {
  /* The older flow                 Version 2                    Version 2, a retry */
  [TRANSACTION_EMPTY] =
  {{END_INVALID, END_INVALID},      {END_PROCEED, END_INVALID},  {END_FENCED, END_FENCED}},
  [TRANSACTION_ONGOING] =
  {{END_PROCEED, END_PROCEED},      {END_PROCEED, END_PROCEED},  {END_FENCED, END_FENCED}},
  [TRANSACTION_PREPARE_COMMIT] =
  {{END_INVALID, END_BUSY},         {END_FENCED, END_FENCED},    {END_INVALID, END_BUSY}},
  [TRANSACTION_PREPARE_ABORT] =
  {{END_BUSY, END_INVALID},         {END_FENCED, END_FENCED},    {END_BUSY, END_INVALID}},
  [TRANSACTION_COMPLETE_COMMIT] =
  {{END_INVALID, END_ALREADY_DONE}, {END_PROCEED, END_INVALID},  {END_INVALID, END_ALREADY_DONE}},
  [TRANSACTION_COMPLETE_ABORT] =
  {{END_ALREADY_DONE, END_INVALID}, {END_PROCEED, END_INVALID},  {END_ALREADY_DONE, END_INVALID}},
};
/* clang-format on */

const char *transaction_state_name(enum transaction_state state) {
  return STATES[state].name;
}

bool transaction_state_may_follow(enum transaction_state from, enum transaction_state to) {
  return STATES[from].successors >> to & 1;
}

enum end_verdict transaction_state_judge_end(enum transaction_state state, enum end_caller caller,
                                             bool commit) {
  return END_VERDICTS[state][caller][commit];
}
