/* The memory of segments. Most are small and live for a moment, so those all have one size and
 * are reused, the latest first: it is still in the processor's cache. */
#pragma once

#include "sim/world/transport.h"

enum { SMALL_SEGMENT_BYTES = 1024 - sizeof(struct segment) };

/* AddressSanitizer must see each one freed, to catch a reader that keeps borrowed bytes. */
#ifdef __SANITIZE_ADDRESS__
enum { REUSES_SEGMENTS = false };
#else
enum { REUSES_SEGMENTS = true };
#endif

static inline struct segment *segment_create(struct world *world, enum segment_kind kind,
                                             size_t size, uint64_t cause) {
  struct segment *segment = world->spare_segments;
  if (LIKELY(segment && size <= SMALL_SEGMENT_BYTES))
    world->spare_segments = segment->next;
  else
    segment = memory_allocate(sizeof *segment + max_size(size, SMALL_SEGMENT_BYTES));
  *segment = (struct segment){.kind = kind, .api_key = NO_API_KEY, .cause = cause, .size = size};
  return segment;
}

/* Returns the segment, which may have moved. */
static inline struct segment *segment_append(struct segment *segment, struct bytes bytes) {
  if (segment->size + bytes.size > SMALL_SEGMENT_BYTES)
    segment = memory_resize(segment, 1, sizeof *segment + segment->size + bytes.size);
  memcpy(segment->data + segment->size, bytes.data, bytes.size);
  segment->size += bytes.size;
  return segment;
}

static inline void segment_release(struct world *world, struct segment *segment) {
  if (REUSES_SEGMENTS && LIKELY(segment->size <= SMALL_SEGMENT_BYTES))
    LL_PREPEND(world->spare_segments, segment);
  else
    free(segment);
}

static inline void segments_free_spare(struct world *world) {
  struct segment *segment, *next;
  LL_FOREACH_SAFE (world->spare_segments, segment, next)
    free(segment);
  world->spare_segments = NULL;
}
