/* cut-salvaged, and what a scenario's own export tells it. */
#pragma once

#include "broker/wire/messages/salvage.h"
#include "sim/check/model.h"

/* A recorded cut of an epoch above `after_epoch` has taken the client's batch from the partition,
 * or left its transaction undecided. */
void cut_salvaged_on_loss(struct checks *checks, const struct shadow_partition *partition,
                          int32_t after_epoch, int32_t until_epoch,
                          const struct stored_batch *batch, const struct history_batch *sent,
                          enum batch_state state);

/* The leader's cut is about to take the ledger's batches from this index on. */
void cut_salvaged_on_cut(struct checks *checks, const struct shadow_replica *leader, size_t index);

void cut_salvaged_on_disk(struct checks *checks, struct sim_node *node,
                          const struct disk_change *change);
void cut_salvaged_finish(struct checks *checks);
void cut_salvaged_free(struct checks *checks);

/* An export of a mirror's salvage, from before its listing to after its last page. */
struct salvage_export *salvage_export_begin(struct checks *checks,
                                            const struct sim_cluster *cluster, const char *mirror);
void salvage_export_add(struct salvage_export *export, const struct salvage_key *key,
                        const uint8_t *batch, int standing);

/* Only for one of all topics, to whose listing every broker has answered. */
void salvage_export_end(const struct salvage_export *export);
