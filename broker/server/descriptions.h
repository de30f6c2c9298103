/* What a node tells clients from its image. */
#pragma once

#include "broker/controller/topic_creator.h"

/* All borrowed. */
struct descriptions {
  const struct broker_config *config; /* as the node was started */
  const struct quorum *quorum;
  struct topic_creator *topic_creator; /* NULL on a dedicated controller */
};

/* Their part is a struct descriptions. Controller listeners serve the first two as well. */
extern const struct route cluster_routes[];
extern const struct route configs_routes[];
extern const struct route metadata_routes[];
extern const struct route topic_partitions_routes[];

/* Where the asking client can reach a broker, or NULL if it should not try. */
const struct address *reachable_address(const struct image *image, int32_t id,
                                        const struct request *request);

/* Clients send admin requests to "the controller", and any broker forwards those. So this is a
 * broker that the client can reach, or NO_NODE. */
int32_t controller_for_clients(const struct descriptions *descriptions,
                               const struct request *request);

/* What the principal may do on the cluster (KIP-430), if it may know. */
int32_t cluster_operations(const struct request *request);

/* The replicas that the client cannot reach, in the request's arena. */
struct node_list *offline_replicas(const struct image *image,
                                   const struct image_partition *partition,
                                   struct request *request);
