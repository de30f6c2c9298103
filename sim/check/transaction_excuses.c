#include "sim/check/transaction_excuses.h"

#include "broker/metadata/topic_name.h"
#include "sim/check/standings.h"

/* A scenario may end with a transaction open. Settling waits for a timeout up to this long. */
enum { MAX_AWAITED_TIMEOUT_MS = 300000 };

static bool is_loss(const struct rewrite *rewrite) {
  return rewrite->cause != LOSS_FAILBACK_CUT && rewrite->end_offset > rewrite->offset;
}

/* A deposed leader goes on committing what is lost until it hears of its successor. */
static bool had_deposed_leader(const struct shadow_partition *partition, const struct rewrite *loss,
                               int64_t time_us) {
  for (size_t i = 0; i < partition->replicas.count; i++) {
    const struct shadow_replica *replica = partition->replicas.items[i];
    if (replica->deposed_us == loss->time_us && model_was_deposed(replica, time_us))
      return true;
  }
  return false;
}

static const struct rewrite *loss_since(const struct shadow_partition *partition, int64_t time_us,
                                        int64_t limit_offset) {
  for (size_t i = 0; partition && i < partition->rewrites.count; i++) {
    const struct rewrite *loss = &partition->rewrites.items[i];
    if (is_loss(loss) && loss->offset < limit_offset &&
        (time_us <= loss->time_us || had_deposed_leader(partition, loss, time_us)))
      return loss;
  }
  return NULL;
}

bool has_lost_since(const struct shadow_partition *partition, int64_t time_us,
                    int64_t limit_offset) {
  return loss_since(partition, time_us, limit_offset) != NULL;
}

bool may_have_lost_marker(const struct shadow_partition *partition, size_t index) {
  const struct standing *standing = standing_at(partition, index);
  for (size_t i = 0; standing->state != BATCH_PLAIN && i < partition->rewrites.count; i++) {
    const struct rewrite *loss = &partition->rewrites.items[i];
    if (is_loss(loss) && standing->opened_epoch < loss->epoch &&
        loss->offset <= standing->marker_offset)
      return true;
  }
  return false;
}

static const struct rewrite *coordinators_loss(struct checks *checks,
                                               const struct history_transaction *transaction) {
  const struct shadow_topic *topic =
      model_topic_named(checks, transaction->cluster, TRANSACTION_STATE_TOPIC);
  if (!topic || topic->partitions.count == 0)
    return NULL;
  int32_t hash = text_java_hash(transaction->spec.id);
  size_t index = (size_t)(hash == INT32_MIN ? 0 : abs(hash)) % topic->partitions.count;
  return loss_since(topic->partitions.items[index], transaction->begun_us, INT64_MAX);
}

bool may_be_forgotten(struct checks *checks, const struct history_transaction *transaction) {
  return coordinators_loss(checks, transaction) != NULL;
}

static bool share_epoch(const struct history_transaction *one,
                        const struct history_transaction *other) {
  return one->cluster == other->cluster && one->spec.producer_id == other->spec.producer_id &&
         one->spec.producer_epoch == other->spec.producer_epoch;
}

bool take_reused_epoch(struct checks *checks, struct history_batch *sent, int64_t offset) {
  const struct shadow_partition *partition = sent->fate.origin;
  const struct stored_batch *held = partition ? batch_list_at(&partition->ledger, offset) : NULL;
  const struct history_transaction *earlier =
      held ? ledger_commit_of(partition, held)->standing.transaction : NULL;
  if (!earlier || !sent->transaction || earlier == sent->transaction ||
      !share_epoch(earlier, sent->transaction))
    return false;
  const struct rewrite *loss = coordinators_loss(checks, earlier);
  if (!loss)
    return false;
  sent->fate.was_dropped = sent->fate.was_overtaken = true;
  sent->fate.loss_cause = (int8_t)loss->cause;
  sent->transaction->fate.may_be_torn = true;
  return true;
}

static bool take_unanswered(const struct history_transaction *hit,
                            enum transaction_request request) {
  for (struct history_transaction *earlier = hit->previous; earlier; earlier = earlier->previous) {
    if (earlier->unanswered_counts[request] > 0 && share_epoch(earlier, hit)) {
      earlier->unanswered_counts[request]--;
      return true;
    }
  }
  return false;
}

bool take_late_end(struct history_transaction *transaction) {
  const struct transaction_verdict *verdicts = transaction->fate.verdicts;
  return transaction->spec.flow == FLOW_OLDER &&
         ((verdicts[true].is_of_same_epoch && take_unanswered(transaction, REQUEST_COMMIT)) ||
          (verdicts[false].is_of_same_epoch && transaction->was_end_sent[true] &&
           take_unanswered(transaction, REQUEST_ABORT)));
}

bool may_be_late_offsets(const struct history_transaction *transaction) {
  return transaction->spec.flow == FLOW_OLDER &&
         transaction->unanswered_counts[REQUEST_OFFSETS] > 0 &&
         (transaction->was_end_acked[false] || transaction->was_end_acked[true]);
}

static bool is_left_open(const struct history_transaction *transaction) {
  return transaction->spec.timeout_ms > MAX_AWAITED_TIMEOUT_MS &&
         !transaction->was_end_acked[false] && !transaction->was_end_acked[true];
}

bool may_hang(struct checks *checks, const struct shadow_partition *partition, size_t index) {
  const struct history_transaction *transaction = standing_at(partition, index)->transaction;
  if (partition->mirroring.mirror) /* its source answers for it, until the mirror stops */
    return true;
  return may_have_lost_marker(partition, index) ||
         (transaction && transaction->cluster == partition->topic->cluster &&
          (is_left_open(transaction) || may_be_forgotten(checks, transaction)));
}
