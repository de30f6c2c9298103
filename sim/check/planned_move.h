/* planned-move: the moments at which it looks. */
#pragma once

#include "sim/check/model.h"

/* The operator is about to ask for a promotion. */
void planned_move_note_asked(struct checks *checks, const struct history_mirror *mirror);

/* Takes in EVENT_PROMOTION. `topic` may be NULL. */
void planned_move_on_promotion(struct checks *checks, struct shadow_topic *topic,
                               const struct event *event);

/* Before mirror-faithful takes in EVENT_PARTITION_ACCESS. */
void planned_move_on_access(struct checks *checks, struct shadow_partition *partition,
                            const struct event *event);

/* The ledger of a partition that has moved has gained a batch. */
void planned_move_on_commit(struct checks *checks, struct shadow_partition *source);
