/* A broker's side of CreateTopics, DeleteTopics, CreatePartitions and ElectLeaders: it passes them
 * to the active controller, and answers once its own image shows the result. */
#pragma once

#include "broker/quorum/quorum.h"

struct forwarder;

struct forwarder *forwarder_new(struct env *env, const struct broker_config *config,
                                struct quorum *quorum);
void forwarder_free(struct forwarder *forwarder);

/* Their part is the forwarder. */
extern const struct route forwarder_routes[];
