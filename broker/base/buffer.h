/* A growable run of bytes, written at its end. A zeroed one is empty. */
#pragma once

#include <stdarg.h>

#include "broker/base/bytes.h"

struct buffer {
  uint8_t *data;
  size_t size;
  size_t capacity;
};

void buffer_free(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Removes the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

/* The contents with a NUL after them, which is not counted in the size. */
char *buffer_text(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer) {
  return (struct bytes){buffer->data, buffer->size};
}

/* Makes room for `extra` bytes after the end and returns that place. The size stays. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra) {
  if (UNLIKELY(buffer->capacity - buffer->size <= extra))
    buffer_grow(buffer, extra);
  return buffer->data + buffer->size;
}

/* Adds `count` uninitialised bytes and returns them. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t count) {
  uint8_t *place = buffer_reserve(buffer, count);
  buffer->size += count;
  return place;
}

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size) {
  if (size > 0)
    memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_put_i8(struct buffer *buffer, int8_t value) {
  *buffer_extend(buffer, 1) = (uint8_t)value;
}

static inline void buffer_put_i16(struct buffer *buffer, int16_t value) {
  store_i16(buffer_extend(buffer, 2), value);
}

static inline void buffer_put_i32(struct buffer *buffer, int32_t value) {
  store_i32(buffer_extend(buffer, 4), value);
}

static inline void buffer_put_i64(struct buffer *buffer, int64_t value) {
  store_i64(buffer_extend(buffer, 8), value);
}

static inline void buffer_put_uvarint(struct buffer *buffer, uint64_t value) {
  uint8_t *place = buffer_reserve(buffer, 10);
  size_t size = 0;
  for (; value >= 0x80; value >>= 7)
    place[size++] = (uint8_t)(value | 0x80);
  place[size++] = (uint8_t)value;
  buffer->size += size;
}

/* Zigzag encoding, as in record batches. */
static inline void buffer_put_varint(struct buffer *buffer, int64_t value) {
  buffer_put_uvarint(buffer, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}
