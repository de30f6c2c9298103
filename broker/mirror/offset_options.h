/* What an offset sync is given, and what it gives back. */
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
  /* Paused topics are left out, but for those that this says are about to stop. May be NULL. */
  bool (*is_to_stop)(void *context, const struct image_topic *topic);
  bool takes_no_others; /* than those that are about to stop */
};
