/* How far mirrors and consumer groups are behind. Looking changes nothing. */
#pragma once

#include "sim/check/checks.h"

struct lag {
  const char *name;                  /* of the mirror or group; lasts as long as the history */
  const struct sim_cluster *cluster; /* the mirror's destination, or where the group reads */
  bool active;                       /* false before a mirror's start, and once either is stopped */
  int64_t records;                   /* committed and not yet copied or processed, in total */
  int64_t behind_us;                 /* the age of the oldest of those */
};

/* Mirrors and consumer groups, in the order of their creation. Each keeps its index. */
size_t checks_mirror_count(const struct checks *checks);
struct lag checks_mirror_lag(struct checks *checks, size_t index);
size_t checks_consumer_count(const struct checks *checks);
struct lag checks_consumer_lag(struct checks *checks, size_t index);

/* Whether each partition of the mirror that is not stopped is MIRRORING, has committed all that
 * its source had committed by `since_us`, and is under a second behind. False if it has no such
 * partition. If not, and `what` is given, appends the first thing amiss. */
bool checks_mirror_caught_up(struct checks *checks, const struct history_mirror *mirror,
                             int64_t since_us, struct buffer *what);
