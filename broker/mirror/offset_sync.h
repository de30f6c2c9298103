/* Copies the source's group offsets for the aligned partitions that a mirror is copying. Offsets
 * need no translation, but are clamped to the part of the local log that is committed and that the
 * source still has. Coordinators refuse them for a group that is active here. */
#pragma once

#include "broker/mirror/source.h"

struct offset_sync_outcome {
  bool has_gaps;             /* some offsets could not be read at the source, or stored here */
  bool has_failed;           /* and a group's request failed */
  bool was_clamped;          /* some lay beyond what has been copied */
  const char *active_groups; /* those left alone, as a phrase, or NULL */
};

struct offset_sync_options {
  struct source *source;
  int32_t timeout_ms;
  /* Runs once, never inside the start. The task is freed after. */
  void (*done)(void *context, const struct offset_sync_outcome *outcome);
  void *context;
};

/* Cancel it with task_free(). */
struct task *offset_sync_start(const struct offset_sync_options *options);
