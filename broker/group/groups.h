/* Consumer groups under the classic protocol and that of KIP-848, and their committed offsets. */
#pragma once

#include "broker/coordinator/coordinator.h"

struct groups;

/* All arguments are borrowed. Call it before `replicas` hosts any partition. */
struct groups *groups_new(struct env *env, const struct broker_config *config,
                          const struct image *image, struct replicas *replicas,
                          struct topic_creator *topic_creator);

/* Has FindCoordinator answer for transactional ids too. */
void groups_locate_transactions(struct groups *groups, struct coordinator *transactions);

/* Once the env is halted, and before the replicas are freed. */
void groups_free(struct groups *groups);

/* Call it after each change to the image, once the replicas have taken that in. */
void groups_apply_changes(struct groups *groups, const struct image_changes *changes);

/* Their part is a struct groups. */
extern const struct route group_routes[];
