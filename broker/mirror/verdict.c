/* What a comparison allows. No surprise destroys data: where going on would remove records that may
 * be the only copy, the partition fails first, and goes on with the operator's consent. */
#include <inttypes.h>

#include "broker/log/log_transactions.h"
#include "broker/metadata/topic_config.h"
#include "broker/mirror/mirrored.h"

#define TO_REBUILD "Stop the mirror to keep this log, or recover it to drop it and copy afresh."
#define TO_CUT "Stop the mirror to keep them, or recover it to drop them."

/* The records that a cut there removes may have superseded values that are gone. So may those of a
 * transaction whose marker it removes, which the source can have aborted. */
static bool cuts_compacted_range(const struct mirrored *mirrored, const struct joint *joint) {
  struct log *log = mirrored->status->log;
  int64_t compacted_offset = partition_compacted_offset(mirrored->partition);
  if (min_i64(joint->offset, compacted_offset) <= log_start_offset(log) ||
      joint->offset >= log_end_offset(log))
    return false;
  int64_t stable_offset;
  return joint->offset < compacted_offset ||
         log_find_stable_end(log, joint->offset, &stable_offset) ||
         stable_offset < compacted_offset;
}

/* A source that has deleted all that this log holds has it begin afresh anyway. */
static bool is_stale(const struct mirrored *mirrored, const struct joint *joint) {
  const struct log *log = mirrored->status->log;
  return max_i64(joint->source_start, log_start_offset(log)) < log_end_offset(log) &&
         (mirrored->progress.facts.needs_rebuild ||
          progress_was_away_too_long(mirrored, joint->source_end));
}

static bool is_unproven(const struct mirrored *mirrored, const struct joint *joint) {
  return !joint->is_proven && !mirrored_facts(mirrored)->aligned;
}

static bool needs_rebuild(const struct mirrored *mirrored, const struct joint *joint) {
  return is_unproven(mirrored, joint) || cuts_compacted_range(mirrored, joint) ||
         is_stale(mirrored, joint);
}

/* ---- Failures ---- */

void verdict_fail_as_stale(struct mirrored *mirrored) {
  mirrored->progress.facts.needs_rebuild = true;
  mirrored_refuse_cut(mirrored, 0, false,
                      "The mirror was behind for longer than delete.retention.ms (%" PRId64
                      " ms), so the source may have removed tombstones that it lacks. " TO_REBUILD,
                      partition_config(mirrored->partition)->delete_retention_ms);
}

static void fail_for_loss(struct mirrored *mirrored, const char *verb, int64_t from_offset) {
  const struct joint *joint = &mirrored->copying.joint;
  const struct log *log = mirrored->status->log;
  bool rebuilds = needs_rebuild(mirrored, joint);
  mirrored_refuse_cut(mirrored, rebuilds ? 0 : joint->offset, false,
                      "The source has %s offsets %" PRId64 " to %" PRId64
                      ", which are kept here. %s",
                      verb, from_offset, log_end_offset(log) - 1, rebuilds ? TO_REBUILD : TO_CUT);
}

/* A recovery consents to the refused cut, which can reach below the source's end, so say so. */
static void fail_until_source_grows(struct mirrored *mirrored, int64_t refused_offset) {
  char *advice = refused_offset < 0
                     ? text_copy("")
                     : text_format(" Wait for the source, or recover the mirror to drop all from "
                                   "offset %" PRId64 " on.",
                                   refused_offset);
  mirrored_refuse_cut(mirrored, refused_offset, true,
                      "The source's log ends at offset %" PRId64 " and this one at %" PRId64 ".%s",
                      mirrored->copying.joint.source_end, log_end_offset(mirrored->status->log),
                      advice);
  free(advice);
}

void verdict_fail_as_longer(struct mirrored *mirrored, bool may_catch_up) {
  const struct joint *joint = &mirrored->copying.joint;
  if (!may_catch_up) {
    fail_for_loss(mirrored, "lost", joint->source_end);
    return;
  }
  /* A source that copies its log afresh may have held values whose tombstones were long gone, so it
   * no longer helps that this log was empty a short while ago. */
  mirrored->progress.facts.empty_ms = 0;
  fail_until_source_grows(mirrored, needs_rebuild(mirrored, joint) ? 0 : joint->offset);
}

static void fail_for_rebuild(struct mirrored *mirrored, const struct joint *joint) {
  if (is_unproven(mirrored, joint))
    mirrored_refuse_cut(mirrored, 0, false,
                        "This log and the source's have no records left to compare. " TO_REBUILD);
  else if (cuts_compacted_range(mirrored, joint))
    mirrored_refuse_cut(mirrored, 0, false,
                        "This log is known to match the source's only below offset %" PRId64
                        ", and has been compacted by what follows. " TO_REBUILD,
                        joint->offset);
  else
    verdict_fail_as_stale(mirrored);
}

/* Without a shared id, only a shared record shows that the source's topic is the same one. */
static bool may_be_another_topic(const struct mirrored *mirrored, const struct joint *joint) {
  const struct log *log = mirrored->status->log;
  return !uuid_equal(mirrored->copying.route.topic_id, mirrored->key.topic_id) &&
         log_holds_batches(log) && !joint->shares_record && joint->offset < log_end_offset(log);
}

/* An unclean election can look the same, so the option for those does not count here. */
static void fail_as_another_topic(struct mirrored *mirrored, bool is_retried) {
  mirrored_refuse_cut(mirrored, 0, is_retried,
                      "The source's log shares no record with this one, so topic %s may have been "
                      "deleted there and created again. " TO_REBUILD,
                      mirrored->status->topic);
}

/* ---- The verdict ---- */

enum verdict verdict_on_joint(struct mirrored *mirrored) {
  struct joint *joint = &mirrored->copying.joint;
  const struct log *log = mirrored->status->log;
  /* All that was mirrored was committed at the source. */
  bool is_loss = mirrored_facts(mirrored)->aligned && log_holds_batches(log) &&
                 joint->offset < log_end_offset(log);
  int32_t source_epoch = mirrored->copying.route.leader_epoch;
  bool is_deposed = is_loss && source_epoch != LOG_NO_EPOCH && source_epoch < log_last_epoch(log);
  bool is_foreign = may_be_another_topic(mirrored, joint);
  bool rebuilds = is_foreign || needs_rebuild(mirrored, joint);
  if (is_foreign && !mirrored_has_consent(mirrored, 0)) {
    fail_as_another_topic(mirrored, is_deposed || joint->is_source_shorter);
    return VERDICT_FAILED;
  }
  if (is_deposed && !is_foreign) {
    fail_until_source_grows(mirrored, -1); /* a deposed leader has lost nothing */
    return VERDICT_FAILED;
  }
  if (rebuilds && mirrored_has_consent(mirrored, 0)) {
    ENV_PROBE(mirrored->context->env, "mirror.rebuilds");
    joint->offset = 0;
    return VERDICT_GO_ON;
  }
  if (!rebuilds && (!is_loss || mirrored_has_consent(mirrored, joint->offset) ||
                    partition_config(mirrored->partition)->mirror_unclean_leader_election))
    return VERDICT_GO_ON;
  if (is_loss && joint->is_source_shorter)
    return VERDICT_SOURCE_IS_SHORTER;
  if (is_loss)
    fail_for_loss(mirrored, "replaced", max_i64(joint->offset, log_start_offset(log)));
  else
    fail_for_rebuild(mirrored, joint);
  return VERDICT_FAILED;
}
