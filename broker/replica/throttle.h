/* Replication throttles (KIP-73). All traffic of a listed replica counts against its broker's rate,
 * but only a follower outside the ISR is made to wait. */
#pragma once

#include "broker/replica/state.h"

/* Notes whether the topic's configs list this replica. */
void throttle_configure(struct partition *partition, const struct properties *topic_configs);

/* On a leader: whether the follower gets no records for now, and what it got. */
bool throttle_holds_back(const struct partition *partition, int32_t follower);
void throttle_note_sent(const struct partition *partition, size_t size_bytes);

/* On a follower: returns how long it must wait before it fetches again. */
int64_t throttle_note_copied(const struct partition *partition, size_t size_bytes);
