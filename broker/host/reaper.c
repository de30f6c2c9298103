#include "broker/host/reaper.h"

#include <errno.h>
#include <unistd.h>

static void close_on_pool(uv_work_t *work) {
  const struct reaper *reaper = CONTAINER_OF(work, struct reaper, work);
  for (size_t i = 0; i < reaper->closing.count; i++)
    close(reaper->closing.items[i]);
}

/* One list at a time, so that a large deletion takes one thread and leaves the disk to others. */
static void start_waiting(uv_work_t *work, int status) {
  struct reaper *reaper = CONTAINER_OF(work, struct reaper, work);
  free(reaper->closing.items);
  reaper->closing = reaper->waiting;
  reaper->waiting = (descriptor_list){0};
  if (reaper->closing.items)
    uv_queue_work(&reaper->loop->uv, work, close_on_pool, start_waiting);
}

void reaper_take(struct reaper *reaper, int descriptor) {
  if (descriptor < 0)
    return;
  int cause = errno;
  if (reaper->waiting.count + reaper->closing.count >= reaper->max_count) {
    close(descriptor);
  } else {
    *VECTOR_PUSH(&reaper->waiting) = descriptor;
    if (!reaper->closing.items)
      start_waiting(&reaper->work, 0);
  }
  errno = cause;
}

bool reaper_give_way(struct reaper *reaper) {
  if (reaper->waiting.count == 0)
    return false;
  close(reaper->waiting.items[--reaper->waiting.count]);
  return true;
}
