#include "cli/mirrorsim/debugger/checkpoints.h"

#include <unistd.h>

#include "broker/base/assert.h"

enum { MAX_CHECKPOINTS = 32 };

void holder_drop(struct holder *holder) {
  if (holder->link >= 0)
    close(holder->link);
  holder->link = -1;
}

static bool is_first_of_depth(const struct checkpoints *checkpoints, size_t index) {
  return index == 0 || checkpoints->items[index - 1].depth != checkpoints->items[index].depth;
}

/* The gap that dropping it would leave, against its distance from where the person is. So the gaps
 * grow with that distance, and a short way back is short to run. */
static double worth(const struct checkpoints *checkpoints, size_t index, uint64_t present) {
  const struct holder *holder = &checkpoints->items[index];
  bool is_last = index + 1 == checkpoints->count || is_first_of_depth(checkpoints, index + 1);
  uint64_t event = holder->position.event;
  uint64_t gap = (is_last ? 2 * event - holder[-1].position.event : holder[1].position.event) -
                 holder[-1].position.event;
  return (double)gap / (double)(1 + (event > present ? event - present : present - event));
}

static void thin_out(struct checkpoints *checkpoints, uint64_t present) {
  size_t least = 0;
  for (size_t i = 1; i < checkpoints->count; i++)
    if (!is_first_of_depth(checkpoints, i) &&
        (least == 0 || worth(checkpoints, i, present) < worth(checkpoints, least, present)))
      least = i;
  if (least == 0)
    return;
  struct holder *gone = &checkpoints->items[least];
  holder_drop(gone);
  memmove(gone, gone + 1, (--checkpoints->count - least) * sizeof *gone);
}

static bool is_after(const struct holder *holder, size_t depth, uint64_t event) {
  return holder->depth != depth ? holder->depth > depth : holder->position.event > event;
}

void checkpoints_add(struct checkpoints *checkpoints, struct holder holder, uint64_t present) {
  struct holder *place = VECTOR_PUSH(checkpoints);
  for (; place > checkpoints->items && is_after(place - 1, holder.depth, holder.position.event);
       place--)
    *place = place[-1];
  *place = holder;
  if (checkpoints->count > MAX_CHECKPOINTS)
    thin_out(checkpoints, present);
}

const struct holder *checkpoints_before(const struct checkpoints *checkpoints, size_t depth,
                                        uint64_t event) {
  const struct holder *best = NULL;
  for (size_t i = 0; i < checkpoints->count; i++) {
    const struct holder *holder = &checkpoints->items[i];
    if (holder->depth == depth && (!best || holder->position.event <= event))
      best = holder;
  }
  ASSERT(best);
  return best;
}

void checkpoints_drop_from(struct checkpoints *checkpoints, size_t depth) {
  while (checkpoints->count > 0 && checkpoints->items[checkpoints->count - 1].depth >= depth)
    holder_drop(&checkpoints->items[--checkpoints->count]);
}
