/* The tool's actions. Each makes one request, prints the outcome and returns whether it succeeded.
 * The arena is for scratch memory. */
#pragma once

#include "broker/base/arena.h"
#include "cli/kafka-cluster-mirrors/options.h"

bool create_mirror(const struct options *options, struct arena *arena);
bool start_topics(const struct options *options, struct arena *arena);
bool stop_topics(const struct options *options, struct arena *arena);
bool list_mirrors(const struct options *options, struct arena *arena);
bool describe_mirrors(const struct options *options, struct arena *arena);
bool grant_right(const struct options *options, struct arena *arena);
bool revoke_right(const struct options *options, struct arena *arena);
