#include "sim/check/whole_log.h"

#include "sim/check/archive.h"

static bool may_be_absent(const struct shadow_replica *replica, const struct stored_batch *batch) {
  if (stored_end(batch) <= replica->start_offset)
    return true;
  const struct archived_batch *archived = archive_find(replica->checks, replica->partition, batch);
  return archived && archived->was_removed;
}

bool whole_log_leaves_behind(const struct shadow_replica *replica,
                             const struct stored_batch *batch) {
  const struct shadow_partition *partition = replica->partition;
  const struct shadow_partition *source = partition->mirroring.source;
  int64_t jumped_to = partition->starts.jumped_to;
  if (!source || jumped_to < ledger_end(partition) || replica->start_offset < jumped_to)
    return false;
  /* A follower jumps into its leader's history, which the source may have dropped since. */
  const struct shadow_replica *leader = partition->leader;
  if (leader && leader != replica && !replica->leads && jumped_to <= leader->start_offset &&
      folded_list_match(&leader->batches, batch))
    return false;
  return !batch_list_match(&source->ledger, batch);
}

static void fill_from(struct shadow_replica *replica, struct folded_list log, int64_t to_offset) {
  struct folded_list *batches = &replica->batches;
  for (size_t i = folded_list_find(&log, folded_list_end(batches)); i < folded_list_count(&log);
       i++) {
    struct stored_batch batch = *folded_list_item(&log, i);
    if (batch.base_offset < folded_list_end(batches) || stored_end(&batch) > to_offset ||
        !may_be_absent(replica, &batch) || whole_log_leaves_behind(replica, &batch))
      return;
    batch.position = NO_POSITION;
    folded_list_add(batches, batch);
  }
}

static void fill(struct shadow_replica *replica, int64_t to_offset) {
  const struct shadow_partition *partition = replica->partition;
  if (LIKELY(folded_list_end(&replica->batches) >= to_offset) || !partition ||
      !partition->topic->view)
    return;
  fill_from(replica, folded_list_view(&partition->ledger), to_offset);
  /* What a follower copies may be uncommitted here: a mirror's, or what an unclean election has
   * brought back. */
  const struct shadow_replica *leader = partition->leader;
  if (leader && leader != replica && !replica->leads && replica->epoch == leader->epoch)
    fill_from(replica, leader->batches, to_offset);
  if (partition->mirroring.source)
    fill_from(replica, folded_list_view(&partition->mirroring.source->ledger), to_offset);
}

static bool precedes(const struct dropped_batch *dropped, int64_t from_offset) {
  return dropped[0].stored.base_offset >= from_offset &&
         stored_end(&dropped[0].stored) <= dropped[1].stored.base_offset &&
         dropped[0].stored.fingerprint == dropped[1].previous_fingerprint;
}

/* `partition` may be NULL. */
static const struct dropped_batch *find_abandoned(const struct shadow_partition *partition,
                                                  const struct stored_batch *batch) {
  return partition && !batch_list_match(&partition->ledger, batch)
             ? ledger_find_dropped(partition, batch)
             : NULL;
}

/* The gap before a batch of a dropped history is of the same history. A mirror's source can drop
 * one while the batch is on its way, and an unclean election one that a replica goes on cleaning.
 */
static void fill_before(struct shadow_replica *replica, const struct stored_batch *next) {
  int64_t end = folded_list_end(&replica->batches);
  const struct shadow_partition *keeper = end < next->base_offset ? replica->partition : NULL;
  if (keeper && keeper->mirroring.source)
    keeper = keeper->mirroring.source;
  const struct dropped_batch *last = find_abandoned(keeper, next);
  const struct dropped_batch *first = last;
  while (first && first > keeper->dropped.items && precedes(first - 1, end) &&
         may_be_absent(replica, &first[-1].stored))
    first--;
  fill(replica, first ? first->stored.base_offset : next->base_offset);
  for (; first != last; first++) {
    struct stored_batch batch = first->stored;
    batch.position = NO_POSITION;
    folded_list_add(&replica->batches, batch);
  }
}

void whole_log_extend(struct shadow_replica *replica, size_t first_on_disk) {
  for (size_t i = first_on_disk; i < replica->on_disk.count; i++) {
    struct stored_batch batch = replica->on_disk.items[i];
    if (UNLIKELY(stored_end(&batch) <= replica->start_offset))
      continue;
    batch.position = (uint32_t)i;
    const struct archived_batch *original =
        UNLIKELY(replica->checks->archive != NULL) && replica->partition
            ? archive_find(replica->checks, replica->partition, &batch)
            : NULL;
    if (original && !stored_equal(&original->stored, &batch)) {
      batch = original->stored;
      batch.position = NO_POSITION;
    }
    fill_before(replica, &batch);
    *VECTOR_PUSH(&replica->batches.rest) = batch;
  }
  fill(replica, replica->start_offset);
}

/* Where the first of the old batches is no longer, or INT64_MAX. Both have the same ledger. */
static int64_t first_lost(const struct folded_list *batches, const struct folded_list *old) {
  for (size_t i = min_size(batches->folded_count, old->folded_count); i < folded_list_count(old);
       i++)
    if (i == folded_list_count(batches) ||
        !stored_equal(folded_list_item(old, i), folded_list_item(batches, i)))
      return folded_list_item(old, i)->base_offset;
  return INT64_MAX;
}

void whole_log_rederive(struct shadow_replica *replica, size_t first_on_disk, bool by_power_loss) {
  struct folded_list *batches = &replica->batches;
  int64_t kept_end = first_on_disk > 0 ? stored_end(&replica->on_disk.items[first_on_disk - 1]) : 0;
  folded_list_fold(batches);
  struct folded_list old = folded_list_copy(batches);
  folded_list_shorten(batches, folded_list_find(batches, kept_end));
  whole_log_extend(replica, first_on_disk);
  folded_list_fold(batches);
  replica->agreed_offset = min_i64(replica->agreed_offset, first_lost(batches, &old));
  folded_list_free(&old);
  /* A power loss is told file by file, and may bring back what it seemed to have taken. */
  if (by_power_loss)
    replica->power_loss.lost_from = min_i64(replica->power_loss.lost_earlier_from,
                                            first_lost(batches, &replica->before_power_loss));
}
