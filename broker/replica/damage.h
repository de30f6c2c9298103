/* What a replica does about a batch that its disk has damaged. */
#pragma once

#include "broker/replica/state.h"

/* Reports a damaged batch at or after `offset`. If another replica is in sync, the node stops, so
 * that its next start drops the log from there on and copies it again. The last copy stays as it
 * is, since the batches after the damaged one are still good. */
void damage_found(struct partition *partition, int64_t offset);

/* As log_read(), for batches that are to leave the node. None of them is damaged: the slice ends
 * before such a batch, and a read that begins with it gives ERR_CORRUPT_MESSAGE. */
error_code damage_read(struct partition *partition, const struct log_range *range,
                       struct log_slice *found);
