/* A partition leader's part in a dry run. The part of each function is a struct mirror_registry. */
#pragma once

#include "broker/mirror/dry_run_terms.h"
#include "broker/mirror/registry.h"
#include "broker/wire/messages/dry_run.h"

void handle_forecast_partitions(void *registry, struct request *request);

/* For a replicas_watcher. They end the forecasts whose log may be cut or freed. */
void forecasts_on_partition_changed(void *registry, struct partition *partition);
void forecasts_on_partition_removed(void *registry, struct partition *partition);

/* ---- dry_run_effects.c: what a command would do to one partition ---- */

struct prospect {
  struct mirror_registry *registry;
  struct arena *arena; /* for the row's note */
  enum dry_run_action action;
  struct partition *partition;
  struct partition_forecast *row;
};

/* Fills in what needs no source, and returns whether there is more to know. */
bool prospect_look_here(const struct prospect *prospect);

/* Whether the command would find the log aligned. */
bool prospect_is_aligned(const struct prospect *prospect);

/* Adds what a running mirror has appended since a search began at `searched_end`. Returns false if
 * that leaves the joint in doubt. */
bool prospect_extend_joint(const struct prospect *prospect, const struct source_route *route,
                           int64_t searched_end, struct joint *joint);

void prospect_take_joint(const struct prospect *prospect, const struct source_route *route,
                         const struct joint *joint);

/* The source cannot be compared with. `is_final` says that the command would fail for that too. */
void prospect_take_failure(const struct prospect *prospect, const char *reason, bool is_final);
