#include "sim/check/lag.h"

#include <inttypes.h>

#include "sim/check/checkers.h"
#include "sim/check/reading.h"

/* Adds what the ledger holds from `offset` on. */
static void add_backlog(const struct checks *checks, const struct shadow_partition *partition,
                        int64_t offset, struct lag *lag) {
  size_t index = batch_list_find(&partition->ledger, offset);
  if (index == partition->ledger.count)
    return;
  int64_t age_us = world_now_us(checks->world) - partition->commits.items[index].committed_us;
  lag->records += ledger_end(partition) - offset;
  lag->behind_us = max_i64(lag->behind_us, age_us);
}

/* ---- Mirrors ---- */

/* The source of a partition that the mirror copies into, or NULL. */
static const struct shadow_partition *source_in(const struct history_mirror *mirror,
                                                const struct shadow_partition *partition) {
  bool belongs = partition->mirroring.mirror == mirror && !partition->topic->is_deleted;
  return belongs ? partition->mirroring.source : NULL;
}

/* Before alignment the destination may end with batches of its own. */
static int64_t copied_end(const struct shadow_partition *partition,
                          const struct shadow_partition *source) {
  size_t count = partition->ledger.count;
  while (count > 0 && !batch_list_match(&source->ledger, &partition->ledger.items[count - 1]))
    count--;
  return count > 0 ? stored_end(&partition->ledger.items[count - 1]) : 0;
}

size_t checks_mirror_count(const struct checks *checks) {
  return checks->history->mirrors.count;
}

struct lag checks_mirror_lag(struct checks *checks, size_t index) {
  const struct history_mirror *mirror = checks->history->mirrors.items[index];
  struct lag lag = {.name = mirror->name, .cluster = mirror->destination};
  for (size_t i = 0; i < checks->partitions.count; i++) {
    const struct shadow_partition *partition = checks->partitions.items[i];
    const struct shadow_partition *source = source_in(mirror, partition);
    if (source) {
      lag.active = true;
      add_backlog(checks, source, copied_end(partition, source), &lag);
    }
  }
  return lag;
}

static bool partition_caught_up(const struct checks *checks,
                                const struct shadow_partition *partition,
                                const struct shadow_partition *source, int64_t since_us,
                                struct buffer *what) {
  if (partition->mirroring.phase != PHASE_MIRRORING)
    return amiss(what, PLACE " is %s", PLACE_OF(partition),
                 partition->mirroring.phase == PHASE_FAILED ? "FAILED" : "not MIRRORING");
  int64_t copied = copied_end(partition, source);
  if (copied < ledger_end(partition))
    return amiss(what, PLACE " differs from its source from offset %" PRId64 " on",
                 PLACE_OF(partition), copied);
  int64_t due_us = max_i64(since_us, world_now_us(checks->world) - SECOND_US);
  return copied >= ledger_end_before(source, due_us + 1) ||
         amiss(what, PLACE " has reached offset %" PRId64 ", and its source %" PRId64,
               PLACE_OF(partition), copied, ledger_end(source));
}

bool checks_mirror_caught_up(struct checks *checks, const struct history_mirror *mirror,
                             int64_t since_us, struct buffer *what) {
  bool has_partitions = false;
  for (size_t i = 0; i < checks->partitions.count; i++) {
    const struct shadow_partition *partition = checks->partitions.items[i];
    const struct shadow_partition *source = source_in(mirror, partition);
    if (source && !partition_caught_up(checks, partition, source, since_us, what))
      return false;
    has_partitions |= source != NULL;
  }
  return has_partitions || amiss(what, "%s is copying no partition", mirror->name);
}

/* ---- Consumer groups ---- */

size_t checks_consumer_count(const struct checks *checks) {
  size_t count = 0;
  for (size_t i = 0; i < checks->history->clients.count; i++)
    count += checks->history->clients.items[i]->role == ROLE_CONSUMER;
  return count;
}

static const struct history_client *consumer_at(const struct history *history, size_t index) {
  for (size_t i = 0; i < history->clients.count; i++)
    if (history->clients.items[i]->role == ROLE_CONSUMER && index-- == 0)
      return history->clients.items[i];
  UNREACHABLE();
}

/* Only reports ask for a lag, and a verdict must not depend on whether there is one. */
static int64_t peek_frontier(struct reading_group *group,
                             const struct shadow_partition *partition) {
  struct reading_position before = *reading_position_of(group, partition);
  int64_t frontier = reading_advance(group, partition);
  *reading_position_of(group, partition) = before;
  return frontier;
}

struct lag checks_consumer_lag(struct checks *checks, size_t index) {
  const struct history_client *client = consumer_at(checks->history, index);
  struct lag lag = {client->name, client->cluster, .active = !client->is_stopped};
  struct reading_group *group = reading_group_of(checks, client->name);
  HASH_EACH (struct history_topic, subscribed, client->topics) {
    const struct shadow_topic *topic = model_topic_named(checks, client->cluster, subscribed->name);
    for (size_t i = 0; topic && !topic->is_deleted && i < topic->partitions.count; i++)
      add_backlog(checks, topic->partitions.items[i],
                  peek_frontier(group, topic->partitions.items[i]), &lag);
  }
  return lag;
}
