/* Turns a fetch's batches into deliveries. */
#pragma once

#include "sim/clients/consumer.h"

/* Queues what lies beyond the partition's fetched position, and moves that on. Under
 * read_committed, aborted batches only move the position. False if a batch is damaged. */
bool intake_batches(struct assigned_partition *partition,
                    const struct fetch_response_partition *answer);
