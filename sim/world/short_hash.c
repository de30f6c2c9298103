/* A file of its own, because it is compiled for AVX2. */
#include "sim/world/short_hash.h"

#define XXH_INLINE_ALL
#define XXH_NO_INLINE_HINTS 1 /* or it forbids inlining its loop */
#include <xxhash.h>

#include "broker/base/assert.h"

/* In one piece and with this bound, the hash's key and block sizes are constants. */
__attribute__((flatten)) uint64_t short_hash(struct bytes bytes) {
  ASSERT(bytes.size <= SHORT_HASH_BYTES);
  return XXH3_64bits(bytes.data, bytes.size);
}
