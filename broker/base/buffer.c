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

static bool converts_only_strings(const char *format) {
  for (; (format = strchr(format, '%')); format += 2)
    if (format[1] != 's')
      return false;
  return true;
}

/* Paths and keys are put together this way, at a fraction of what vsnprintf() takes. */
static void put_strings(struct buffer *buffer, const char *format, va_list arguments) {
  for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
    const char *text = va_arg(arguments, const char *);
    text = text ? text : "(null)";
    buffer_put(buffer, format, (size_t)(mark - format));
    buffer_put(buffer, text, strlen(text));
  }
  buffer_put(buffer, format, strlen(format));
  buffer_text(buffer);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
  enum { USUAL_BYTES = 256 };
  if (converts_only_strings(format)) {
    put_strings(buffer, format, arguments);
    return;
  }
  char usual[USUAL_BYTES];
  va_list again;
  va_copy(again, arguments);
  int size = vsnprintf(usual, sizeof usual, format, arguments);
  ASSERT(size >= 0);
  char *place = (char *)buffer_reserve(buffer, (size_t)size + 1);
  if (size < USUAL_BYTES)
    memcpy(place, usual, (size_t)size + 1);
  else
    (void)vsnprintf(place, (size_t)size + 1, format, again);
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
