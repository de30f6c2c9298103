#include "broker/mirror/offset_sync.h"

#include "broker/mirror/offset_steps.h"

static void release(void *task) {
  struct offset_sync *sync = task;
  cluster_client_free(sync->local);
  HASH_CLEAR(hh, sync->groups);
  offset_sync_forget_bounds(sync);
}

struct task *offset_sync_start(const struct offset_sync_options *options) {
  struct mirror_context *context = options->source->context;
  struct offset_sync *sync = task_new(context, sizeof *sync, options->timeout_ms);
  sync->task.release = release;
  sync->options = *options;
  sync->local = mirror_context_connect(context, "mirror-offset-sync");
  offset_sync_read(sync);
  return &sync->task;
}
