#include "sim/check/excuses.h"

#include "sim/check/archive.h"
#include "sim/check/standings.h"

static void add_rewrite(struct checks *checks, struct shadow_partition *partition,
                        struct rewrite rewrite) {
  rewrite.until_epoch = INT32_MAX;
  rewrite.time_us = world_now_us(checks->world);
  *VECTOR_PUSH(&partition->rewrites) = rewrite;
}

/* ---- Unclean elections ---- */

/* The fault goes by the topic's name, and outlasts a deletion. So the first of that name counts. */
static struct unclean_elections *permits_of(struct shadow_partition *partition) {
  for (struct shadow_topic *same = partition->topic->earlier; same; same = same->earlier)
    if (model_partition_at(same, partition->index))
      partition = model_partition_at(same, partition->index);
  return &partition->unclean;
}

void excuses_on_fault(struct checks *checks, const struct fault_report *fault) {
  if (fault->kind != FAULT_UNCLEAN_ELECTION)
    return;
  struct shadow_partition *partition =
      model_partition_named(checks, fault->cluster, fault->topic, fault->partition);
  if (!partition)
    return;
  struct unclean_elections *unclean = permits_of(partition);
  if (fault->healed_us < 0) {
    unclean->running_faults++;
  } else if (unclean->running_faults > 0) {
    unclean->running_faults--;
    int32_t leader = model_decided(partition)->leader;
    unclean->late_permits +=
        fault->has_asked && (fault->nodes.count == 0 || fault->nodes.items[0]->id != leader);
  }
}

static bool take_permit(struct checks *checks, struct shadow_partition *partition) {
  struct unclean_elections *unclean = permits_of(partition);
  if (unclean->running_faults > 0 ||
      model_is_enabled(checks, partition->topic, "unclean.leader.election.enable"))
    return true;
  if (unclean->late_permits == 0)
    return false;
  unclean->late_permits--;
  return true;
}

/* Recovery by the longest log is flagged as unclean too, but must lose nothing that survived. */
void excuses_on_election(struct checks *checks, struct shadow_partition *partition,
                         const struct event *event) {
  if (!text_equal(event->reason, "unclean") || event->epoch <= partition->unclean.epoch ||
      !take_permit(checks, partition))
    return;
  if (partition->epoch < partition->unclean.epoch)
    *VECTOR_PUSH(&partition->unclean.earlier) = (struct earlier_election){
        partition->unclean.epoch, event->epoch, partition->unclean.leader};
  partition->unclean.epoch = event->epoch;
  partition->unclean.leader = event->leader;
  partition->unclean.is_sole_copy = true;
}

/* It may first act in a later epoch than it was elected in. */
static bool is_unclean_takeover(const struct shadow_replica *leader) {
  const struct shadow_partition *partition = leader->partition;
  for (size_t i = 0; i < partition->unclean.earlier.count; i++) {
    const struct earlier_election *election = &partition->unclean.earlier.items[i];
    if (election->leader == leader->node->id && partition->epoch < election->epoch &&
        election->epoch <= leader->epoch && leader->epoch < election->until_epoch)
      return true;
  }
  return partition->unclean.leader == leader->node->id &&
         partition->epoch < partition->unclean.epoch && partition->unclean.epoch <= leader->epoch;
}

/* ---- Power losses ---- */

void excuses_on_registration(struct checks *checks, const struct sim_node *broker) {
  if (broker->state != NODE_UP)
    return;
  HASH_EACH (struct shadow_replica, replica, model_node(checks, broker)->replicas) {
    replica->power_loss.has_registered = true;
  }
}

void excuses_on_isr(struct checks *checks, struct shadow_partition *partition) {
  const struct node_list *isr = &model_decided(partition)->isr;
  if (isr->count >= model_min_isr(checks, partition) &&
      partition->unclean.epoch <= partition->epoch)
    partition->unclean.is_sole_copy = false;
  for (int32_t i = 0; i < isr->count; i++) {
    struct shadow_replica *replica = model_replica_on(partition, isr->ids[i]);
    if (replica && replica->power_loss.has_registered &&
        model_agreed_offset(replica) >= ledger_end(partition))
      replica->power_loss = (struct power_loss){0};
  }
}

/* An operator who takes copies away is promised only as many as are left: the whole target of a
 * completed move, and what is in sync after a cancelled one. */
void excuses_on_reassignment(struct shadow_partition *partition, const struct event *event) {
  int32_t copies = event->replicas->count;
  if (text_equal(event->reason, "cancelled"))
    copies = max_i32(1, event->isr->count);
  for (size_t i = 0; i < partition->commits.count; i++)
    partition->commits.items[i].min_isr = min_i32(partition->commits.items[i].min_isr, copies);
}

static bool lost_to_power(const struct shadow_replica *replica, int64_t offset) {
  const struct power_loss *loss = &replica->power_loss;
  return loss->counts && loss->lost_from <= offset && offset < loss->held_end;
}

/* KIP-966: a record outlives fewer lossy shutdowns than min.insync.replicas. */
static bool is_beyond_tolerance(const struct shadow_partition *partition,
                                const struct stored_batch *batch) {
  int32_t lost_count = 0;
  for (size_t i = 0; i < partition->replicas.count; i++)
    lost_count += lost_to_power(partition->replicas.items[i], batch->base_offset);
  return lost_count >= ledger_commit_of(partition, batch)->min_isr;
}

/* ---- Recorded cuts ---- */

/* Whether an earlier batch of the same transaction has surely opened it here. One that a cleaner
 * has touched may have been copied empty, and one below the start not at all. */
static bool was_opened_before(const struct checks *checks, const struct shadow_partition *partition,
                              size_t index) {
  const struct standing *own = standing_at(partition, index);
  for (size_t i = index; i-- > 0;) {
    const struct standing *earlier = standing_at(partition, i);
    if (earlier->state == BATCH_PLAIN || earlier->producer_id != own->producer_id)
      continue;
    if (earlier->marker_offset != own->marker_offset ||
        partition->ledger.items[i].base_offset < partition->leader->start_offset)
      return false;
    if (!archive_find(checks, partition, &partition->ledger.items[i]))
      return true;
  }
  return false;
}

/* The abort may also lie in what the leader has not yet committed. */
static void note_reopened(const struct checks *checks, const struct shadow_partition *partition,
                          struct rewrite *cut) {
  const struct shadow_replica *leader = partition->leader;
  if (!leader)
    return;
  bool cuts_uncommitted =
      folded_list_end(&leader->batches) > max_i64(cut->offset, ledger_end(partition));
  size_t count = batch_list_find(&partition->ledger, cut->offset);
  for (size_t i = 0; i < count && cut->reopened_count < MAX_REOPENED_STARTS; i++) {
    const struct standing *standing = standing_at(partition, i);
    bool is_reopened =
        (standing->state == BATCH_ABORTED && standing->marker_offset >= cut->offset) ||
        (standing->state == BATCH_OPEN && cuts_uncommitted);
    int64_t start = max_i64(partition->ledger.items[i].base_offset, leader->start_offset);
    bool is_noted =
        cut->reopened_count > 0 && cut->reopened_starts[cut->reopened_count - 1] == start;
    if (is_reopened && !is_noted && !was_opened_before(checks, partition, i))
      cut->reopened_starts[cut->reopened_count++] = start;
  }
}

/* mirror-faithful judges whether the cut was due. The controller may report it twice. */
void excuses_on_cut(struct checks *checks, struct shadow_partition *partition,
                    const struct event *event) {
  struct rewrite cut = {LOSS_FAILBACK_CUT, .epoch = event->epoch, .offset = event->offset};
  note_reopened(checks, partition, &cut);
  add_rewrite(checks, partition, cut);
}

static bool is_cut(const struct shadow_replica *leader, int64_t offset) {
  const struct shadow_partition *partition = leader->partition;
  for (size_t i = 0; i < partition->rewrites.count; i++) {
    const struct rewrite *cut = &partition->rewrites.items[i];
    if (cut->cause == LOSS_FAILBACK_CUT && partition->epoch < cut->epoch &&
        cut->epoch <= leader->epoch && cut->offset <= offset)
      return true;
  }
  return false;
}

/* A log that is cut in a gap ends before the gap. Gives the end of the gap that the batch lies in,
 * if compaction has removed it, or else its own offset. */
static int64_t past_compacted(const struct shadow_replica *leader,
                              const struct stored_batch *batch) {
  int64_t offset = batch->base_offset;
  for (; batch; batch = batch_list_at(&leader->partition->ledger, offset)) {
    const struct archived_batch *archived = archive_find(leader->checks, leader->partition, batch);
    if (!archived || !archived->was_removed)
      break;
    offset = stored_end(batch);
  }
  return offset;
}

/* ---- Judging ---- */

enum loss_cause excuse_at_takeover(const struct shadow_replica *leader,
                                   const struct stored_batch *batch) {
  const struct unclean_elections *unclean = &leader->partition->unclean;
  if (is_beyond_tolerance(leader->partition, batch))
    return LOSS_POWER;
  if (is_unclean_takeover(leader))
    return LOSS_UNCLEAN_ELECTION;
  if (unclean->is_sole_copy && unclean->leader == leader->node->id &&
      lost_to_power(leader, batch->base_offset))
    return LOSS_UNCLEAN_ELECTION;
  return is_cut(leader, past_compacted(leader, batch)) ? LOSS_FAILBACK_CUT : LOSS_UNLAWFUL;
}

void excuses_on_takeover(struct checks *checks, struct shadow_replica *leader, int64_t kept_end,
                         int64_t old_end, enum loss_cause cause) {
  struct shadow_partition *partition = leader->partition;
  /* Even with nothing lost so far: the deposed leader may not have heard, and go on committing. */
  if (is_unclean_takeover(leader))
    cause = LOSS_UNCLEAN_ELECTION;
  if (cause == LOSS_UNCLEAN_ELECTION || cause == LOSS_POWER)
    add_rewrite(checks, partition,
                (struct rewrite){cause, leader->epoch, .offset = kept_end, .end_offset = old_end});
  leader->power_loss = (struct power_loss){0};
  for (size_t i = 0; kept_end < old_end && i < partition->replicas.count; i++) {
    struct power_loss *loss = &partition->replicas.items[i]->power_loss;
    loss->held_end = min_i64(loss->held_end, kept_end);
  }
}

bool excuses_rewritten_since(const struct shadow_partition *partition, int32_t epoch) {
  for (size_t i = 0; i < partition->rewrites.count; i++)
    if (epoch < partition->rewrites.items[i].epoch)
      return true;
  return false;
}

enum loss_cause excuse_for_deposed(struct shadow_partition *partition, int32_t epoch,
                                   const struct stored_batch *batch) {
  for (size_t i = 0; i < partition->rewrites.count; i++) {
    struct rewrite *rewrite = &partition->rewrites.items[i];
    if (epoch < rewrite->epoch && rewrite->offset <= batch->base_offset) {
      rewrite->end_offset = max_i64(rewrite->end_offset, stored_end(batch));
      return rewrite->cause;
    }
  }
  return LOSS_UNLAWFUL;
}
