/* Chooses the replicas of added partitions. Leaders rotate over the live brokers, a partition's
 * replicas lie on as many racks as possible, and fenced brokers are used only when they must be. */
#pragma once

#include "broker/metadata/image.h"

/* Fills `count` lists of `replication_factor` ids, from a start that `random` picks. The image must
 * have that many brokers, and a live one. */
void place_replicas(const struct image *image, int32_t replication_factor, uint64_t random,
                    struct node_list *assignments, int32_t count);
