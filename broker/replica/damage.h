/* What a replica does about a batch that its disk has damaged. */
#pragma once

#include "broker/replica/state.h"

/* The watcher of the log of a partition, `context`. Reports a damaged batch at or after `offset`.
 * If another replica can lead, the node stops, so that its next start drops the log from there on
 * and copies it again. The last copy stays as it is, since the batches after the damaged one are
 * still good. */
void damage_found(void *context, int64_t offset);
