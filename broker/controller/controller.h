/* The controller: it takes every decision about brokers, topics and leaders while its node leads
 * the metadata quorum. quorum/quorum.h has the order in which a node's parts are made. */
#pragma once

#include "broker/quorum/quorum.h"

struct controller;

struct controller *controller_new(struct env *env, const struct broker_config *config,
                                  struct quorum *quorum);
void controller_free(struct controller *controller);

/* BrokerRegistration, BrokerHeartbeat, AlterPartition, AllocateProducerIds, CreateTopics,
 * DeleteTopics, CreatePartitions and ElectLeaders. Their part is the controller. */
extern const struct route controller_routes[];
