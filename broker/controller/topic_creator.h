/* Has the controller create automatic and internal topics. */
#pragma once

#include "broker/quorum/quorum.h"

struct topic_creator;

struct topic_creator *topic_creator_new(struct env *env, const struct broker_config *config,
                                        struct quorum *quorum);
void topic_creator_free(struct topic_creator *creator);

/* Does nothing if the topic exists or was just asked for. A refusal is a warning event, so call it
 * whenever the topic is found missing. -1 takes a default. `configs` is copied, and may be NULL. */
void topic_creator_ensure(struct topic_creator *creator, const char *name, int32_t partition_count,
                          int32_t replication_factor, const struct properties *configs);
