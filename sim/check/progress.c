/* progress: whether a run has settled, and the final checks. */
#include <inttypes.h>

#include "sim/check/checkers.h"
#include "sim/check/cut_salvaged.h"
#include "sim/check/offset_registers.h"
#include "sim/check/reading.h"
#include "sim/check/real_traffic.h"
#include "sim/check/standings.h"

static bool nodes_settled(struct checks *checks, const struct sim_cluster *cluster,
                          struct buffer *what) {
  int64_t metadata_end = ledger_end(model_cluster(checks, cluster)->metadata);
  for (size_t i = 0; i < cluster->nodes.count; i++)
    if (cluster->nodes.items[i]->state != NODE_UP)
      return amiss(what, "%s is down", cluster->nodes.items[i]->name);
  if (!view_controller(cluster))
    return amiss(what, "%s has no active controller", cluster->name);
  for (size_t i = 0; i < cluster->nodes.count; i++) {
    const struct sim_node *node = cluster->nodes.items[i];
    if (node->is_broker && (!view_is_ready(node) || view_is_fenced(node)))
      return amiss(what, "%s is %s", node->name, view_is_ready(node) ? "fenced" : "not ready");
    int64_t applied = model_node(checks, node)->metadata_committed;
    if (applied < metadata_end)
      return amiss(what, "%s has applied the metadata below offset %" PRId64 ", of %" PRId64,
                   node->name, applied, metadata_end);
  }
  return true;
}

static bool replicas_settled(const struct shadow_partition *partition, struct buffer *what) {
  const struct partition_view *decided = model_decided(partition);
  if (decided->leader == NO_NODE)
    return amiss(what, PLACE " has no leader", PLACE_OF(partition));
  for (int32_t i = 0; i < decided->replicas.count; i++) {
    int32_t id = decided->replicas.ids[i];
    struct shadow_replica *replica = model_replica_on(partition, id);
    if (!replica || replica->epoch != decided->epoch)
      return amiss(what, PLACE ": broker %d has not entered epoch %d", PLACE_OF(partition), id,
                   decided->epoch);
    int64_t end = folded_list_end(&replica->batches);
    if (end != ledger_end(partition) || model_agreed_offset(replica) < end)
      return amiss(what,
                   PLACE ": the log of %s ends at %" PRId64 " and holds %" PRId64 " of the %" PRId64
                         " committed offsets",
                   PLACE_OF(partition), replica->node->name, end, model_agreed_offset(replica),
                   ledger_end(partition));
    if (!node_list_has(&decided->isr, id))
      return amiss(what, PLACE ": %s is not in the ISR", PLACE_OF(partition), replica->node->name);
  }
  return true;
}

static bool mirror_settled(const struct shadow_partition *partition, struct buffer *what) {
  const struct mirroring *mirroring = &partition->mirroring;
  if (!mirroring->mirror)
    return true;
  if (!mirror_steering_settled(partition, what))
    return false;
  if (mirroring->phase == PHASE_PAUSED || mirroring->has_given_up)
    return true;
  bool source_lacks = mirror_faithful_source_lacks(partition);
  if (mirroring->phase == PHASE_FAILED)
    return source_lacks || mirror_faithful_may_stay_failed(partition) ||
           amiss(what, PLACE " is FAILED, although its source has all that it holds",
                 PLACE_OF(partition));
  if (mirroring->phase != PHASE_MIRRORING)
    return amiss(what, PLACE " is neither MIRRORING nor STOPPED", PLACE_OF(partition));
  if (source_lacks)
    return amiss(what, PLACE " is MIRRORING, although its source has lost what it holds",
                 PLACE_OF(partition));
  return ledger_end(partition) == ledger_end(mirroring->source) ||
         amiss(what, PLACE ": the mirror has reached offset %" PRId64 ", and its source %" PRId64,
               PLACE_OF(partition), ledger_end(partition), ledger_end(mirroring->source));
}

/* A commit that names its topic can land after that was deleted and created again. Whoever resumes
 * from it takes the new topic's lower epochs for stale metadata, as Kafka's consumer does. */
static bool awaits_epoch_of_namesake(struct checks *checks, const char *group,
                                     const struct shadow_partition *partition) {
  const struct shadow_topic *topic = partition->topic;
  int32_t reached = -1;
  for (const struct shadow_topic *deleted = topic->earlier; deleted; deleted = deleted->earlier) {
    const struct shadow_partition *earlier = model_partition_at(deleted, partition->index);
    if (earlier && !uuid_equal(deleted->lineage, topic->lineage))
      reached = max_i32(reached, earlier->epoch);
  }
  if (reached <= partition->epoch)
    return false;
  const struct offset_register *held =
      offset_register_of(checks, topic->cluster, group, topic->name, partition->index);
  const struct offset_version *resumed = &held->versions.items[held->resumed_version];
  return resumed->since_us >= topic->created_us && partition->epoch < resumed->record_epoch &&
         resumed->record_epoch <= reached;
}

static bool group_settled(struct checks *checks, const struct history_client *client,
                          struct buffer *what) {
  HASH_EACH (struct history_topic, subscribed, client->topics) {
    const struct shadow_topic *topic = model_topic_named(checks, client->cluster, subscribed->name);
    for (size_t i = 0; topic && !topic->is_deleted && i < topic->partitions.count; i++) {
      const struct shadow_partition *partition = topic->partitions.items[i];
      int64_t owed = failover_no_skip_first_owed(checks, client->name, partition);
      /* Whatever transactions are open by now may hang. */
      int64_t end =
          client->is_read_committed ? standings_last_stable(partition) : ledger_end(partition);
      if (owed < end && !txn_atomic_holds_offset(checks, client) &&
          !awaits_epoch_of_namesake(checks, client->name, partition))
        return amiss(
            what, PLACE ": group %s has not processed offset %" PRId64 ", of %" PRId64 " (unseen)",
            PLACE_OF(partition), client->name, owed, ledger_end(partition));
    }
  }
  return true;
}

/* It takes up fresh records as fast as its own processing time lets it. */
static bool is_busy(struct checks *checks, const struct history_client *client) {
  int64_t idle_us =
      world_now_us(checks->world) - reading_group_of(checks, client->name)->advanced_us;
  return client->processing_time_us > 0 && idle_us <= 2 * client->processing_time_us;
}

static bool client_settled(struct checks *checks, const struct history_client *client,
                           bool may_be_busy, struct buffer *what) {
  if (client->role == ROLE_PRODUCER && !client->has_flushed)
    return amiss(what, "%s has not flushed its records to %s", client->name, client->cluster->name);
  return client->role != ROLE_CONSUMER || client->is_stopped ||
         (may_be_busy && is_busy(checks, client)) || group_settled(checks, client, what);
}

static bool is_live(const struct shadow_partition *partition) {
  return partition->topic->view && !partition->topic->is_deleted;
}

/* Causes come before their effects, so that the first thing amiss is the one to look into. */
static bool all_settled(struct checks *checks, bool groups_may_be_busy, struct buffer *what) {
  for (size_t i = 0; i < world_cluster_count(checks->world); i++)
    if (!nodes_settled(checks, world_cluster(checks->world, i), what))
      return false;
  for (size_t i = 0; i < checks->partitions.count; i++)
    if (is_live(checks->partitions.items[i]) &&
        !replicas_settled(checks->partitions.items[i], what))
      return false;
  for (size_t i = 0; i < checks->partitions.count; i++)
    if (is_live(checks->partitions.items[i]) && !mirror_settled(checks->partitions.items[i], what))
      return false;
  for (size_t i = 0; i < checks->partitions.count; i++)
    if (is_live(checks->partitions.items[i]) &&
        !txn_atomic_settled(checks, checks->partitions.items[i], what))
      return false;
  for (size_t i = 0; i < checks->history->clients.count; i++)
    if (!client_settled(checks, checks->history->clients.items[i], groups_may_be_busy, what))
      return false;
  return true;
}

bool checks_settled(struct checks *checks, struct buffer *what) {
  return all_settled(checks, false, what);
}

void checks_finish(struct checks *checks, int64_t waited_us) {
  checks->finished_us = world_now_us(checks->world);
  for (size_t i = 0; i < checks->partitions.count; i++) {
    const struct shadow_partition *partition = checks->partitions.items[i];
    if (is_live(partition)) {
      replicas_agree_check_isr(checks, partition);
      mirror_faithful_finish(checks, partition);
    }
  }
  receipt_gaps_finish(checks);
  cut_salvaged_finish(checks);
  struct buffer what = {0};
  if (!all_settled(checks, true, &what))
    checks_violated(checks, CHECKER_PROGRESS, "%" PRId64 " s after the last fault was healed, %s",
                    waited_us / SECOND_US, buffer_text(&what));
  buffer_free(&what);
  for (size_t i = 0; i < checks->partitions.count; i++)
    if (is_live(checks->partitions.items[i]))
      txn_atomic_finish(checks, checks->partitions.items[i]);
}
