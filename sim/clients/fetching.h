/* Reads a consumer's partitions from their leaders: finds and validates positions, fetches, and
 * lets the application process what arrives. */
#pragma once

#include "sim/clients/consumer.h"

/* Starts on partitions that have only their consumer, topic and index set. */
void fetching_begin(struct consumer *consumer);

/* Gives a partition its committed position, whose offset is NO_OFFSET if it has none. */
void fetching_seek(struct assigned_partition *partition, struct position committed);

/* Follows the leaders in the latest metadata. */
void fetching_learn(struct consumer *consumer);

/* Stops reading and drops what is unprocessed. The processed positions and fetch sessions stay. */
void fetching_end(struct consumer *consumer);
void fetching_free(struct consumer *consumer);
