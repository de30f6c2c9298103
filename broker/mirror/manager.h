/* Cluster mirroring (KIP-1279) on one broker. It follows the metadata, runs the state machine of
 * each read-only partition that the broker leads, and serves the mirror APIs. */
#pragma once

#include "broker/replica/replicas.h"

struct metrics;
struct mirror_manager;
struct topic_creator;

/* Call it before `replicas` hosts any partition. */
struct mirror_manager *mirror_manager_new(struct env *env, const struct broker_config *config,
                                          struct quorum *quorum, struct replicas *replicas,
                                          struct topic_creator *topic_creator);

/* Once the env is halted, and before the replicas are freed. */
void mirror_manager_free(struct mirror_manager *manager);

void mirror_manager_apply(struct mirror_manager *manager, const struct image_changes *changes);

void mirror_manager_measure(const struct mirror_manager *manager, struct metrics *metrics);

/* Their part is the manager. */
extern const struct route mirror_routes[];
