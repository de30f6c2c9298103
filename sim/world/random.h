/* Seeded random streams. Each part of a run draws from its own, so that removing one part leaves
 * the draws of the others alike. */
#pragma once

#include "broker/base/util.h"

struct random_stream {
  uint64_t state;
};

/* The stream that a seed gives to a name. */
struct random_stream random_stream_of(uint64_t seed, const char *name);

/* 64 random bits (SplitMix64). */
static inline uint64_t random_next(struct random_stream *stream) {
  uint64_t bits = stream->state += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/* From 0 up to, but without, `bound`. A bound of 0 gives 0. */
static inline uint64_t random_below(struct random_stream *stream, uint64_t bound) {
  return (uint64_t)(((unsigned __int128)random_next(stream) * bound) >> 64);
}

/* From `low` to `high`, both included. */
static inline int64_t random_between(struct random_stream *stream, int64_t low, int64_t high) {
  uint64_t span = (uint64_t)high - (uint64_t)low + 1;
  return (int64_t)((uint64_t)low + (span ? random_below(stream, span) : random_next(stream)));
}

static inline bool random_one_in(struct random_stream *stream, uint64_t count) {
  return random_below(stream, count) == 0;
}

/* A hash of two numbers. */
static inline uint64_t random_mix(uint64_t one, uint64_t other) {
  struct random_stream stream = {one};
  stream.state = random_next(&stream) ^ other;
  return random_next(&stream);
}

/* Moves the stream elsewhere. A salt of 0 leaves it as it is. */
static inline void random_resalt(struct random_stream *stream, uint64_t salt) {
  stream->state += salt;
}
