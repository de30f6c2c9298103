/* What a replica does about a batch that its disk has damaged. */
#pragma once

#include "broker/replica/state.h"

/* The watcher of the log of a partition, `context`. Reports a damaged batch at or after `offset`.
 * If another replica can lead, the node stops, so that its next start drops the log from there on
 * and copies it again. The last copy stays as it is, since the batches after the damaged one are
 * still good. */
void damage_found(void *context, int64_t offset);

/* As log_read(), for batches that are to leave the node. None of them is damaged: the slice ends
 * before such a batch, and a read that begins with it gives ERR_CORRUPT_MESSAGE. A follower checks
 * all that it gets, so it is sent fresh batches unread. */
error_code damage_read(struct partition *partition, const struct log_range *range,
                       bool is_for_follower, struct log_slice *found);
