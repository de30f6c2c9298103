/* The processes that hold the run, as the prompt knows them: see link.h. */
#pragma once

#include "cli/mirrorsim/debugger/link.h"

struct holder {
  pid_t pid;
  int link; /* -1 once it is dropped */
  struct position position;
  size_t depth; /* how many injections its run has had */
};

/* Holders that stand still and are only ever forked, by depth and then by position. The first of
 * each depth stands at the start or at the injection, and stays. */
struct checkpoints {
  struct holder *items;
  size_t count, capacity;
};

/* The process ends. */
void holder_drop(struct holder *holder);

/* Takes the holder over. When there are too many, those far from `present` are thinned out. */
void checkpoints_add(struct checkpoints *checkpoints, struct holder holder, uint64_t present);

/* The last of that depth at or before the event, or else its first. */
const struct holder *checkpoints_before(const struct checkpoints *checkpoints, size_t depth,
                                        uint64_t event);

/* Drops those of this depth and more. */
void checkpoints_drop_from(struct checkpoints *checkpoints, size_t depth);
