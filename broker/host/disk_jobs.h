/* The syncs and prefetches of env.h, on libuv's thread pool. */
#pragma once

#include "broker/host/loop.h"

struct disk_lane {
  struct disk_job *waiting; /* these hold no descriptor */
  struct disk_job *started;
  size_t started_count;
};

/* Each kind has threads of its own, so that no read waits for a thread behind slow syncs, and no
 * sync behind reads. A zeroed one is empty. */
struct disk_jobs {
  struct disk_lane syncs;
  struct disk_lane prefetches;
};

/* Asks libuv for enough threads, unless UV_THREADPOOL_SIZE is set. Call it before any job. */
void disk_jobs_size_pool(void);

void disk_jobs_add_ops(struct env_ops *ops);

/* Cancels every job. Those that the pool has are released as the loop closes. */
void disk_jobs_halt(struct loop *loop);
