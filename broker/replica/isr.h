/* How a leader changes its ISR: it proposes, and the controller decides (KIP-497). */
#pragma once

#include "broker/replica/state.h"

/* Proposes to add a follower that has just fetched, if it holds all that may be committed. */
void isr_consider_adding(struct partition *partition, const struct follower_progress *follower);

/* Proposes to drop the followers that have lagged for too long, and sets the timer for the next
 * that may. The context is the partition. */
void isr_check_lag(void *context);

/* Takes the controller's word, unless a later one is known. */
void isr_adopt(struct partition *partition, int32_t partition_epoch, const struct node_list *isr);

/* Sends the waiting proposals, unless some are in flight. The context is the replicas. */
void isr_send_proposals(void *context);
