/* Processes records side by side, so that they finish out of order.
 *
 * A record stays in its partition's window until it and all before it are finished. The windows
 * together are the queue: at `pause_at` records the consumer pauses, and at `resume_at` it resumes.
 * So one slow record holds up the others, and what a crash repeats is bounded. */
#pragma once

#include "sim/clients/consumer.h"

/* Takes the delivery's first record, and returns whether that was its last. */
bool workers_take(struct delivery *delivery);

/* Drops the partition's window, and leaves its position. */
void workers_abandon(struct assigned_partition *partition);
