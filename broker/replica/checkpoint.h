/* Keeps each partition's high watermark in a file beside its log, a few seconds late. After a
 * restart it lets consumers read before the ISR is large enough to commit again. */
#pragma once

#include "broker/replica/state.h"

/* An offset that is known to be committed: the log's start if the file has no sound entry. */
int64_t checkpoint_load(const struct partition *partition);

static inline void checkpoint_soon(struct partition *partition) {
  struct replicas *replicas = partition->replicas;
  work_queue_add(partition, QUEUE_CHECKPOINTS);
  env_timer_ensure(replicas->env, &replicas->checkpoint_timer,
                   replicas->config->high_watermark_checkpoint_ms);
}

/* Writes the files of the partitions whose high watermark has moved. */
void checkpoint_write_all(struct replicas *replicas);

/* The same in steps, for the checkpoint timer. The context is the replicas. */
void checkpoint_write_due(void *context);
