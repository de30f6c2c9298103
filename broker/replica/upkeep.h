/* What a partition does for its log in the background: retention, compaction and flushing. The
 * leader decides what goes, and its followers do as it did. Activity arms the timers, and an idle
 * partition has one only for its next deadline. */
#pragma once

#include "broker/replica/state.h"

void upkeep_init(struct partition *partition);

/* Before the partition's log is closed. */
void upkeep_stop(struct partition *partition);

/* The high watermark, the role or the config has changed, so work may have become due. */
void upkeep_soon(struct partition *partition);

/* Raises a leader's start to a committed offset, and reports why. */
error_code partition_delete_below(struct partition *partition, int64_t offset, const char *reason);

/* Has the timer fire after `delay_ms`, unless it will sooner. */
void deadline_advance(struct env *env, struct deadline *deadline, int64_t delay_ms);

/* ---- flush.messages and flush.ms ---- */

void upkeep_note_append(struct partition *partition);

/* Whether flush.messages wants the log synced before its end may count as stored. */
bool upkeep_must_flush(const struct partition *partition);

/* How much of its own log a leader may count as stored. */
int64_t upkeep_stored_end(const struct partition *partition);
