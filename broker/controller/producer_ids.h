/* A broker's supply of producer ids, in blocks from the controller, and InitProducerId. */
#pragma once

#include "broker/controller/lifecycle.h"

struct producer_ids;

struct producer_ids *producer_ids_new(struct env *env, const struct broker_config *config,
                                      struct quorum *quorum,
                                      const struct broker_lifecycle *lifecycle);
void producer_ids_free(struct producer_ids *ids);

/* Their part is the producer_ids. */
extern const struct route producer_ids_routes[];
