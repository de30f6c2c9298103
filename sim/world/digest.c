/* Bytes go into the digest by their XXH3 hash, which is the same whichever code computes it. */
#include <xxhash.h>
/* On the processor's widest vectors. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include "sim/world/internal.h"
#include "sim/world/short_hash.h"

static uint64_t hash_of(struct bytes bytes) {
#ifdef __x86_64__
  if (LIKELY(bytes.size <= SHORT_HASH_BYTES && __builtin_cpu_supports("avx2")))
    return short_hash(bytes);
#endif
  return XXH3_64bits(bytes.data, bytes.size);
}

void digest_bytes(struct world *world, struct bytes bytes) {
  digest_number(world, hash_of(bytes));
}
