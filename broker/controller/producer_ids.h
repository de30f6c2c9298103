/* A broker's supply of producer ids, in blocks from the controller. */
#pragma once

#include "broker/controller/lifecycle.h"

struct producer_ids;

struct producer_ids *producer_ids_new(struct env *env, const struct broker_config *config,
                                      struct quorum *quorum,
                                      const struct broker_lifecycle *lifecycle);
void producer_ids_free(struct producer_ids *ids);

/* An id that no producer has had, or -1 if none is at hand. It then asks for a block. */
int64_t producer_ids_take(struct producer_ids *ids);

/* After a failed take: calls `done` once the block has come, or failed to. Not if the node is freed
 * first. */
void producer_ids_await(struct producer_ids *ids, void (*done)(void *context), void *context);
