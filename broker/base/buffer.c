#include "broker/base/buffer.h"

#include <stdio.h>

#include "broker/base/assert.h"
#include "broker/base/memory.h"

void buffer_free(struct buffer *buffer) {
  free(buffer->data);
  *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra) {
  ASSERT(extra < SIZE_MAX / 2);
  size_t needed = max_size(buffer->size + extra + 1, 64);
  buffer->capacity = max_size(buffer->capacity * 2, needed);
  buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int size = vsnprintf(NULL, 0, format, arguments);
  ASSERT(size >= 0);
  (void)vsnprintf((char *)buffer_reserve(buffer, (size_t)size + 1), (size_t)size + 1, format,
                  again);
  va_end(again);
  buffer->size += (size_t)size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(buffer, format, arguments);
  va_end(arguments);
}

void buffer_consume(struct buffer *buffer, size_t count) {
  ASSERT(count <= buffer->size);
  buffer->size -= count;
  if (buffer->size > 0)
    memmove(buffer->data, buffer->data + count, buffer->size);
}

char *buffer_text(struct buffer *buffer) {
  *buffer_reserve(buffer, 1) = '\0';
  return (char *)buffer->data;
}
