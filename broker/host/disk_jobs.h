/* The syncs and prefetches of env.h, on libuv's thread pool. */
#pragma once

#include "broker/host/loop.h"

/* A zeroed one is empty. */
struct disk_jobs {
  struct disk_job *waiting; /* these hold no descriptor */
  struct disk_job *started;
  size_t started_count;
};

void disk_jobs_add_ops(struct env_ops *ops);

/* Cancels every job. Those that the pool has are released as the loop closes. */
void disk_jobs_halt(struct loop *loop);
