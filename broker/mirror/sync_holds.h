/* Brings a mirror's sync holds at its source in step with this cluster's metadata: a running topic
 * of a sync mirror has one, and no other. Each request carries the sequence of the mirror's latest
 * command, so whoever sends it, and however late, it cannot undo a later one. */
#pragma once

#include "broker/mirror/source.h"

struct sync_holds_outcome {
  bool is_complete;
  const char *failure; /* NULL if it only waits for a topic to catch up; borrowed */
};

struct sync_holds_options {
  struct source *source;
  int32_t timeout_ms;
  bool only_releases;
  void (*done)(void *context, const struct sync_holds_outcome *outcome);
  void *context;
};

/* The task is gone once `done` has returned, which never runs inside this call. */
struct task *sync_holds_start(const struct sync_holds_options *options);

bool sync_holds_are_wanted(const struct image_mirror *mirror);

/* Does that in the background, on the coordinator of the mirror's name, until it has worked. */
struct sync_keeper {
  struct source *source;
  struct env_timer timer;
  struct task *task;
  int32_t failures;
  uint64_t attempted; /* a digest of the wishes that the running task began with */
  uint64_t achieved;
  char *warning; /* the latest, so that one that persists is logged once */
};

/* Its task is the context's, and must be gone before sync_keeper_free(). */
void sync_keeper_init(struct sync_keeper *keeper, struct source *source);
void sync_keeper_free(struct sync_keeper *keeper);

/* After a command. It does nothing for a mirror that has never been a sync mirror. */
void sync_keeper_wake(struct sync_keeper *keeper);
