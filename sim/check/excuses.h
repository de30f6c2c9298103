/* Which committed batches may lawfully be lost, judged from what the harness did. */
#pragma once

#include "sim/check/model.h"

void excuses_on_fault(struct checks *checks, const struct fault_report *fault);
void excuses_on_election(struct checks *checks, struct shadow_partition *partition,
                         const struct event *event);
void excuses_on_reassignment(struct shadow_partition *partition, const struct event *event);
void excuses_on_cut(struct checks *checks, struct shadow_partition *partition,
                    const struct event *event);
void excuses_on_registration(struct checks *checks, const struct sim_node *broker);

/* The ISR grew, and its members have been checked. */
void excuses_on_isr(struct checks *checks, struct shadow_partition *partition);

/* Why `leader`, about to take over in its epoch, may lack this batch of the ledger. */
enum loss_cause excuse_at_takeover(const struct shadow_replica *leader,
                                   const struct stored_batch *batch);

/* `leader` has taken over with the ledger's first `kept_end` offsets, of `old_end`. */
void excuses_on_takeover(struct checks *checks, struct shadow_replica *leader, int64_t kept_end,
                         int64_t old_end, enum loss_cause cause);

/* Whether a lawful loss or a cut has begun another history after this epoch. */
bool excuses_rewritten_since(const struct shadow_partition *partition, int32_t epoch);

/* Why a batch that a deposed leader committed in `epoch` may be missing from its successors. */
enum loss_cause excuse_for_deposed(struct shadow_partition *partition, int32_t epoch,
                                   const struct stored_batch *batch);
