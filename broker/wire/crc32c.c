#include "broker/wire/crc32c.h"

#include <isa-l/crc.h>
#include <limits.h>

#ifdef __x86_64__
#include <nmmintrin.h>

/* Below this, the processor's own instruction is done before ISA-L's vectors are set up. */
enum { SHORT_BYTES = 384 };

static uint64_t word_at(const uint8_t *place) {
  uint64_t word;
  memcpy(&word, place, sizeof word);
  return word;
}

__attribute__((target("sse4.2"))) static uint64_t add_16_bytes(uint64_t crc, const uint8_t *at) {
  return _mm_crc32_u64(_mm_crc32_u64(crc, word_at(at)), word_at(at + 8));
}

__attribute__((target("sse4.2"))) static uint64_t add_32_bytes(uint64_t crc, const uint8_t *at) {
  return add_16_bytes(add_16_bytes(crc, at), at + 16);
}

__attribute__((target("sse4.2"))) static uint32_t crc_of_short(struct bytes bytes) {
  const uint8_t *at = bytes.data;
  uint64_t crc = UINT32_MAX;
  for (const uint8_t *end = at + bytes.size / 64 * 64; at < end; at += 64)
    crc = add_32_bytes(add_32_bytes(crc, at), at + 32);
  if (bytes.size & 32) {
    crc = add_32_bytes(crc, at);
    at += 32;
  }
  if (bytes.size & 16) {
    crc = add_16_bytes(crc, at);
    at += 16;
  }
  if (bytes.size & 8) {
    crc = _mm_crc32_u64(crc, word_at(at));
    at += 8;
  }
  if (bytes.size & 4) {
    crc = _mm_crc32_u32((uint32_t)crc, __builtin_bswap32((uint32_t)load_i32(at)));
    at += 4;
  }
  if (bytes.size & 2) {
    crc = _mm_crc32_u16((uint32_t)crc, __builtin_bswap16((uint16_t)load_i16(at)));
    at += 2;
  }
  if (bytes.size & 1)
    crc = _mm_crc32_u8((uint32_t)crc, *at);
  return ~(uint32_t)crc;
}
#endif

/* Kept apart, so that the way to a short CRC saves no registers. */
__attribute__((noinline)) static uint32_t crc_by_library(struct bytes bytes) {
  uint32_t crc = UINT32_MAX;
  while (bytes.size > 0) {
    size_t size = min_size(bytes.size, INT_MAX);
    crc = crc32_iscsi((unsigned char *)bytes.data, (int)size, crc);
    bytes = bytes_skip(bytes, size);
  }
  return ~crc;
}

uint32_t crc32c(struct bytes bytes) {
#ifdef __x86_64__
  if (bytes.size < SHORT_BYTES && __builtin_cpu_supports("sse4.2"))
    return crc_of_short(bytes);
#endif
  return crc_by_library(bytes);
}
