#include "sim/world/random.h"

#include <string.h>
#include <xxhash.h>

struct random_stream random_stream_of(uint64_t seed, const char *name) {
  return (struct random_stream){XXH64(name, strlen(name), seed)};
}
