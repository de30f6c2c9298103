/* dry-run-true: what a dry run told an operator, held against the two clusters' ledgers. */
#pragma once

#include "sim/check/checks.h"

/* One partition's row. A number below 0 is one that the dry run did not know, or has no part in. */
struct dry_run_claim {
  const char *topic;
  int32_t index;
  int32_t leader_epoch; /* these two tell which log it speaks of */
  int64_t end_offset;
  int64_t shared_offset;
  int64_t cut_records;
  int64_t cut_aborted_records;
  int64_t cut_open_records;
  int64_t lost_offsets;
  int64_t aborted_transactions;
  int64_t aborted_records;
};

/* When the answer to a dry run comes that was asked for at `asked_us`. */
void checks_judge_dry_run(struct checks *checks, const struct history_mirror *mirror,
                          int64_t asked_us, const struct dry_run_claim *claim);
