/* Borrowed bytes, and big-endian integers at any alignment. */
#pragma once

#include <string.h>

#include "broker/base/util.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the loads and stores below swap bytes");

/* Where a protocol tells null from empty, null is `data == NULL`. */
struct bytes {
  const uint8_t *data;
  size_t size;
};

static inline struct bytes bytes_of_text(const char *text) {
  return (struct bytes){(const uint8_t *)text, text ? strlen(text) : 0};
}

static inline bool bytes_equal(struct bytes a, struct bytes b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline struct bytes bytes_skip(struct bytes bytes, size_t count) {
  return (struct bytes){bytes.data + count, bytes.size - count};
}

static inline int16_t load_i16(const uint8_t *from) {
  uint16_t value;
  memcpy(&value, from, sizeof value);
  return (int16_t)__builtin_bswap16(value);
}

static inline void store_i16(uint8_t *to, int16_t value) {
  uint16_t swapped = __builtin_bswap16((uint16_t)value);
  memcpy(to, &swapped, sizeof swapped);
}

static inline int32_t load_i32(const uint8_t *from) {
  uint32_t value;
  memcpy(&value, from, sizeof value);
  return (int32_t)__builtin_bswap32(value);
}

static inline void store_i32(uint8_t *to, int32_t value) {
  uint32_t swapped = __builtin_bswap32((uint32_t)value);
  memcpy(to, &swapped, sizeof swapped);
}

static inline int64_t load_i64(const uint8_t *from) {
  uint64_t value;
  memcpy(&value, from, sizeof value);
  return (int64_t)__builtin_bswap64(value);
}

static inline void store_i64(uint8_t *to, int64_t value) {
  uint64_t swapped = __builtin_bswap64((uint64_t)value);
  memcpy(to, &swapped, sizeof swapped);
}
