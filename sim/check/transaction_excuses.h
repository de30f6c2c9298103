/* Which transactions may lawfully be torn or left hanging, judged from what the harness did. */
#pragma once

#include "sim/check/model.h"

/* Whether the partition lawfully lost records from below `limit_offset` on, and a write made at
 * `time_us` can be among them. `partition` may be NULL. */
bool has_lost_since(const struct shadow_partition *partition, int64_t time_us,
                    int64_t limit_offset);

/* Whether the transaction of the batch at this index of the ledger was open in the partition at a
 * point from which records were lawfully lost, a marker of its producer among them. It then takes
 * late batches, and hangs or shares a later marker's outcome. */
bool may_have_lost_marker(const struct shadow_partition *partition, size_t index);

/* An answer or a marker has shown that its coordinator has committed a decision by now. */
void note_decision(struct checks *checks, struct history_transaction *transaction);

/* Whether the log of its coordinator lawfully lost records after it began, from a point that is not
 * known to lie beyond its decision. */
bool may_be_forgotten(struct checks *checks, const struct history_transaction *transaction);

/* A coordinator that has lost epochs gives them out again, and a partition then takes a new batch
 * for a repeat of one from before. If that explains an acknowledgement at `offset`, it notes the
 * batch as lost and returns true. */
bool take_reused_epoch(struct checks *checks, struct history_batch *sent, int64_t offset);

/* Under KIP-890 a partition that has such an epoch open does not tell the coordinator of the new
 * transaction, and so gets no marker for it. Whether the batch at this index, now decided, joined
 * a forgotten transaction in that way. */
bool has_joined_forgotten(struct checks *checks, const struct shadow_partition *partition,
                          size_t index);

/* Whether a marker of the transaction can be the work of an earlier one's EndTxn that got no answer
 * (KAFKA-17754). Only the older flow allows that, and each such request explains one transaction.
 */
bool take_late_end(struct history_transaction *transaction);

/* Whether a batch of the transaction's offsets that is stored now can be a copy that got no answer.
 * The older flow cannot tell that from a part of the next transaction. Each such request explains
 * one batch. */
bool take_late_offsets(struct history_transaction *transaction);

/* Whether the batch at this index of the ledger may stay open. */
bool may_hang(struct checks *checks, const struct shadow_partition *partition, size_t index);
