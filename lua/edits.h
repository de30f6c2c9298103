/* How a run departs from what its scenario and its seed would have it do. `shrink` and `explain`
 * make edits, and replay.json records them. They work for any scenario, which cannot see them. */
#pragma once

#include "faults/selection.h"

struct topic_size {
  char *name;
  int32_t partitions;
};

/* See world_resalt(). It follows all the events of its microsecond. */
struct resalt {
  int64_t time_us;
  uint32_t salt;
  bool redraws_choices;
};

/* A zeroed one changes nothing. */
struct run_edits {
  struct fault_selection faults;
  VECTOR(struct topic_size) topics; /* are created with at most that many partitions */
  VECTOR(struct resalt) resalts;    /* in order of time */
  bool no_perturbations;
  int64_t settle_at_us; /* the scenario's time at which the script is cut off; 0 for never */
  char *stop_at;        /* the checker whose first violation ends the run, or NULL */
};

struct run_edits edits_copy(const struct run_edits *edits);
void edits_free(struct run_edits *edits);

/* NULL if the topic keeps its size. */
struct topic_size *edits_topic(const struct run_edits *edits, const char *name);

/* Adds a resalt, in place of those that would come after it. */
void edits_resalt(struct run_edits *edits, struct resalt resalt);
