/* A partition while this broker follows its leader. */
#pragma once

#include "broker/replica/state.h"

void follower_begin_epoch(struct partition *partition);
void follower_end_epoch(struct partition *partition);

/* After a broker's address may have changed. */
void follower_links_update(struct replicas *replicas);
void follower_links_free(struct replicas *replicas);
