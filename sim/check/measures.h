/* What a run has cost its users so far. Measuring changes nothing, and is allowed at any time. */
#pragma once

#include "sim/check/checks.h"

/* Why an acknowledged record is lawfully gone. */
enum loss_cause {
  LOSS_WEAK_ACKS,
  LOSS_UNCLEAN_ELECTION,
  LOSS_POWER,
  LOSS_UNMIRRORED,
  LOSS_FAILBACK_CUT,
  LOSS_CAUSE_COUNT,
};

struct loss_cause_info {
  const char *name;    /* such as "unclean_election" */
  const char *meaning; /* completes "lost because ..." */
};

const struct loss_cause_info *loss_cause_info(enum loss_cause cause);

struct real_application; /* see real_applications.h */

/* A zeroed filter takes everything. */
struct measure_filter {
  const char *topic;
  const char *group; /* narrows reprocessed, skipped and rto_seconds */
  int64_t since_us;  /* by the time of the acknowledgement, the processing or the move */
  const struct real_application *application; /* takes only what this one did */
};

/* Counts are of records. */
struct measures {
  int64_t acked;
  int64_t lost;
  int64_t lost_by_cause[LOSS_CAUSE_COUNT];
  int64_t reprocessed;
  int64_t skipped;
  int64_t torn_transactions;
  double rpo_seconds;
  double rto_seconds;
};

/* Takes time in proportion to the batches sent. `filter` may be NULL. */
struct measures checks_measure(struct checks *checks, const struct measure_filter *filter);
