/* sync-durable. A source's leader claims that a sync mirror protects a partition. The destination
 * must then have committed all that was acknowledged before, and each later write and commit by the
 * time that its client hears of it. acked-durable guards them there, so a failover at any moment
 * loses none, and `unmirrored` excuses none.
 *
 * The promise outlasts leaders, outages and whatever else the brokers say. Only the operator ends
 * it, or lets it end by sync.on.outage=degrade. */
#include "sim/check/sync_durable.h"

#include <inttypes.h>

#include "sim/check/standings.h"
#include "sim/check/transaction_excuses.h"
#include "sim/check/violations.h"
#include "sim/world/disk.h"

/* What the operator has asked of one mirror. */
struct wish {
  const struct history_mirror *mirror;
  bool is_sync;
  bool may_degrade;     /* it has been allowed to at some time */
  int64_t withdrawn_us; /* a hold from before may go at any moment */
};

struct promise {
  const struct history_mirror *mirror;
  const struct shadow_partition *source;
  const struct shadow_partition *copy;
  int64_t claimed_us;
};

struct sync_promises {
  VECTOR(struct wish) wishes;
  VECTOR(struct promise) promises;
};

void sync_durable_free(struct checks *checks) {
  if (!checks->sync_promises)
    return;
  free(checks->sync_promises->wishes.items);
  free(checks->sync_promises->promises.items);
  free(checks->sync_promises);
}

/* ---- The operator ---- */

static struct wish *wish_of(struct checks *checks, const struct history_mirror *mirror) {
  if (!checks->sync_promises)
    checks->sync_promises = NEW(struct sync_promises);
  struct sync_promises *all = checks->sync_promises;
  for (size_t i = 0; i < all->wishes.count; i++)
    if (all->wishes.items[i].mirror == mirror)
      return &all->wishes.items[i];
  struct wish *wish = VECTOR_PUSH(&all->wishes);
  *wish = (struct wish){
      .mirror = mirror,
      .is_sync = text_equal(properties_get(&mirror->config, "mode"), "sync"),
      .may_degrade = text_equal(properties_get(&mirror->config, "sync.on.outage"), "degrade")};
  return wish;
}

/* A NULL source stands for every partition. */
static void drop_promises(struct checks *checks, const struct history_mirror *mirror,
                          const struct shadow_partition *source) {
  struct sync_promises *all = checks->sync_promises;
  size_t kept = 0;
  for (size_t i = 0; i < all->promises.count; i++) {
    struct promise promise = all->promises.items[i];
    if (promise.mirror != mirror || (source && promise.source != source))
      all->promises.items[kept++] = promise;
  }
  all->promises.count = kept;
}

void sync_durable_note_stop(struct checks *checks, const struct history_mirror *mirror) {
  wish_of(checks, mirror)->withdrawn_us = world_now_us(checks->world);
  drop_promises(checks, mirror, NULL);
}

void sync_durable_note_config(struct checks *checks, const struct history_mirror *mirror,
                              const char *key, const char *value) {
  struct wish *wish = wish_of(checks, mirror);
  wish->may_degrade |= text_equal(key, "sync.on.outage") && text_equal(value, "degrade");
  if (!text_equal(key, "mode") || wish->is_sync == text_equal(value, "sync"))
    return;
  wish->is_sync = !wish->is_sync;
  sync_durable_note_stop(checks, mirror);
}

/* ---- Judging ---- */

/* A loss at the destination has been judged there, and so has a removal at the source. */
static bool is_excused(const struct promise *promise, const struct stored_batch *batch) {
  return ledger_find_dropped(promise->copy, batch) ||
         stored_end(batch) <= promise->source->starts.greatest;
}

static void report(struct checks *checks, const struct promise *promise,
                   const struct stored_batch *batch, const char *what) {
  const struct history_batch *sent = ledger_commit_of(promise->source, batch)->sent;
  checks_violated(checks, CHECKER_SYNC_DURABLE,
                  PLACE ": %s was told that offsets %" PRId64 " to %" PRId64
                        " are %s, under the protection of sync mirror %s, but %s has not committed "
                        "that, and a failover would lose them (lost-write)",
                  PLACE_OF(promise->source), sent->stream->client->name, batch->base_offset,
                  stored_end(batch) - 1, what, promise->mirror->name,
                  promise->copy->topic->cluster->name);
}

static void check_write(struct checks *checks, const struct promise *promise,
                        const struct stored_batch *batch) {
  if (!batch_list_match(&promise->copy->ledger, batch) && !is_excused(promise, batch))
    report(checks, promise, batch, "stored");
}

/* What the source itself aborts, or has lawfully left open, is for txn-atomic. */
static void check_commit(struct checks *checks, const struct promise *promise,
                         const struct stored_batch *batch) {
  const struct shadow_partition *source = promise->source;
  const struct stored_batch *copied = batch_list_match(&promise->copy->ledger, batch);
  if (!copied || standing_of(promise->copy, copied)->state != BATCH_OPEN ||
      standing_of(promise->copy, copied)->was_reopened)
    return;
  size_t index = (size_t)(batch - source->ledger.items);
  const struct standing *standing = standing_at(source, index);
  if (standing->state == BATCH_ABORTED || standing->was_reopened ||
      may_have_lost_marker(source, index) || has_joined_forgotten(checks, source, index) ||
      may_be_forgotten(checks, standing->transaction))
    return;
  report(checks, promise, batch, "part of a committed transaction");
}

/* The batch in the source's ledger, if its client wrote it there and the promise covers it. */
static const struct stored_batch *written_at(const struct promise *promise,
                                             const struct history_batch *sent, int64_t offset) {
  bool is_there = promise->mirror->released_us < promise->claimed_us && sent &&
                  sent->acks == ACKS_ALL && sent->fate.origin == promise->source && offset >= 0 &&
                  ledger_holds(promise->source, sent, offset);
  return is_there ? batch_list_at(&promise->source->ledger, offset) : NULL;
}

void sync_durable_on_ack(struct checks *checks, const struct history_batch *sent,
                         int64_t base_offset) {
  const struct sync_promises *all = checks->sync_promises;
  for (size_t i = 0; all && i < all->promises.count; i++) {
    const struct stored_batch *batch = written_at(&all->promises.items[i], sent, base_offset);
    if (batch)
      check_write(checks, &all->promises.items[i], batch);
  }
}

void sync_durable_on_ended(struct checks *checks, const struct history_transaction *transaction) {
  const struct sync_promises *all = checks->sync_promises;
  for (size_t i = 0; all && transaction->was_end_acked[true] && i < all->promises.count; i++)
    for (const struct history_batch *sent = transaction->batches; sent;
         sent = sent->next_of_transaction) {
      const struct stored_batch *batch =
          written_at(&all->promises.items[i], sent, sent->fate.offset);
      if (batch && sent->outcome == OUTCOME_ACKED)
        check_commit(checks, &all->promises.items[i], batch);
    }
}

/* ---- Claims ---- */

static void check_earlier_answers(struct checks *checks, const struct promise *promise) {
  const struct shadow_partition *source = promise->source;
  int64_t stable_offset = standings_last_stable(promise->copy);
  for (size_t i = source->ledger.count;
       i-- > 0 && source->ledger.items[i].base_offset >= stable_offset;) {
    const struct history_batch *sent = source->commits.items[i].sent;
    const struct stored_batch *batch = written_at(promise, sent, sent ? sent->fate.offset : -1);
    if (batch != &source->ledger.items[i] || sent->outcome != OUTCOME_ACKED)
      continue;
    check_write(checks, promise, batch);
    if (sent->transaction && sent->transaction->was_end_acked[true])
      check_commit(checks, promise, batch);
  }
}

/* The hold's sequence is an offset in the destination's metadata, and so dates it. */
static bool is_binding(struct checks *checks, const struct shadow_partition *copy,
                       int64_t sequence) {
  const struct history_mirror *mirror = copy->mirroring.mirror;
  const struct wish *wish = wish_of(checks, mirror);
  const struct shadow_partition *metadata = model_cluster(checks, mirror->destination)->metadata;
  return wish->is_sync && mirror->stopped_starts < mirror->starts &&
         sequence >= ledger_end_before(metadata, max_i64(wish->withdrawn_us, mirror->released_us));
}

static void take_claim(struct checks *checks, const struct shadow_partition *source,
                       const struct shadow_partition *copy, const struct event *event) {
  const struct history_mirror *mirror = copy->mirroring.mirror;
  if (text_equal(event->to, "DEGRADED") && wish_of(checks, mirror)->may_degrade)
    drop_promises(checks, mirror, source);
  if (!text_equal(event->to, "PROTECTED") || event->epoch < source->epoch ||
      !is_binding(checks, copy, event->previous))
    return;
  drop_promises(checks, mirror, source);
  struct promise *promise = VECTOR_PUSH(&checks->sync_promises->promises);
  *promise = (struct promise){mirror, source, copy, world_now_us(checks->world)};
  check_earlier_answers(checks, promise);
}

/* Mirrors of two clusters can have the same name. */
static bool has_id(const struct sim_cluster *cluster, const char *id) {
  bool has = false;
  for (size_t i = 0; i < cluster->nodes.count && !has; i++) {
    const struct sim_file *file =
        disk_find(cluster->nodes.items[i], SIM_DATA_DIRECTORY "/meta.properties");
    struct properties meta = {0};
    has = file && !properties_parse(&meta, disk_as_written(file), NULL) &&
          text_equal(properties_get(&meta, "cluster.id"), id);
    properties_free(&meta);
  }
  return has;
}

void sync_durable_on_state(struct checks *checks, struct shadow_partition *source,
                           const struct event *event) {
  for (size_t i = 0; i < world_cluster_count(checks->world); i++) {
    const struct sim_cluster *cluster = world_cluster(checks->world, i);
    const struct shadow_partition *copy = model_counterpart(checks, source, cluster);
    if (copy && copy->mirroring.source == source &&
        text_equal(copy->mirroring.mirror->name, event->mirror) && has_id(cluster, event->from))
      take_claim(checks, source, copy, event);
  }
}
