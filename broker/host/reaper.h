/* Closes the descriptors of removed files on the thread pool.
 *
 * A file's pages and blocks are freed by whoever lets go of it last, which takes a good part of a
 * second for a large segment. So the loop holds a descriptor while it removes the name, which is
 * then quick, and hands that descriptor over. */
#pragma once

#include "broker/host/loop.h"

typedef VECTOR(int) descriptor_list;

struct reaper {
  struct loop *loop;
  size_t max_count; /* of descriptors that it may hold */
  /* The rest starts zeroed. */
  descriptor_list waiting;
  descriptor_list closing; /* the pool's to read, while it has any */
  uv_work_t work;
};

/* Takes the descriptor, and closes it at once if it holds too many. -1 is ignored. It keeps errno.
 * The loop does not close before all are gone. */
void reaper_take(struct reaper *reaper, int descriptor);

/* Closes one that waits, for a process that has run out. Returns whether there was one. */
bool reaper_give_way(struct reaper *reaper);
