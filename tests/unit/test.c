#include "tests/unit/test.h"

/* SplitMix64 */
uint64_t test_random(uint64_t *seed) {
  uint64_t bits = *seed += 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  return bits ^ bits >> 31;
}

int64_t test_between(uint64_t *seed, int64_t low, int64_t high) {
  return low + (int64_t)(test_random(seed) % ((uint64_t)(high - low) + 1));
}
