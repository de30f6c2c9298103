/* Moves a partition's ledger as its leaders come and go, and has the checkers judge each move. */
#pragma once

#include "sim/check/model.h"

/* The replica has begun to lead in its epoch. */
void ledger_on_leader(struct checks *checks, struct shadow_replica *leader);

/* Notes which dropped batches the leader replaces by its own from this index on. */
void ledger_on_tail(const struct shadow_replica *leader, size_t first_batch);

/* The replica, which believes that it leads, claims this high watermark. */
void ledger_on_claim(struct checks *checks, struct shadow_replica *leader, int64_t high_watermark);
