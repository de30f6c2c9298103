#include "broker/base/text.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "broker/base/buffer.h"
#include "broker/base/memory.h"

char *text_copy(const char *text) {
  return text ? text_copy_n(text, strlen(text)) : NULL;
}

char *text_copy_n(const char *text, size_t size) {
  char *copy = memory_allocate(size + 1);
  if (size > 0)
    memcpy(copy, text, size);
  copy[size] = '\0';
  return copy;
}

char *text_format(const char *format, ...) {
  struct buffer text = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  return buffer_text(&text);
}

void text_replace(char **slot, const char *text) {
  char *copy = text_copy(text);
  free(*slot);
  *slot = copy;
}

bool text_equal(const char *a, const char *b) {
  return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
  size_t size = strlen(text);
  size_t suffix_size = strlen(suffix);
  return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

bool text_to_i64(const char *text, int64_t *value) {
  int sign = *text == '-' ? -1 : 1;
  if (*text == '-' || *text == '+')
    text++;
  if (!*text)
    return false;
  int64_t result = 0;
  for (; *text; text++) {
    if (*text < '0' || *text > '9' || __builtin_mul_overflow(result, 10, &result) ||
        __builtin_add_overflow(result, sign * (*text - '0'), &result))
      return false;
  }
  *value = result;
  return true;
}

static uint32_t next_code_point(const uint8_t **cursor) {
  uint32_t point = *(*cursor)++;
  int extra = (point >= 0xC0) + (point >= 0xE0) + (point >= 0xF0);
  if (extra > 0)
    point &= 0x3FU >> extra;
  for (; extra > 0 && (**cursor & 0xC0) == 0x80; extra--)
    point = point << 6 | (*(*cursor)++ & 0x3FU);
  return point;
}

int32_t text_java_hash(const char *text) {
  uint32_t hash = 0;
  for (const uint8_t *cursor = (const uint8_t *)text; *cursor;) {
    uint32_t point = next_code_point(&cursor);
    if (point > 0xFFFF) { /* Java hashes UTF-16, so this is a surrogate pair. */
      hash = hash * 31 + (0xD800 + ((point - 0x10000) >> 10));
      point = 0xDC00 + (point & 0x3FF);
    }
    hash = hash * 31 + point;
  }
  return (int32_t)hash;
}

static bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

struct text_list text_split(const char *text, char separator) {
  VECTOR(char *) items = {0};
  while (text) {
    const char *next = strchr(text, separator);
    const char *end = next ? next : text + strlen(text);
    while (text < end && is_space(*text))
      text++;
    while (end > text && is_space(end[-1]))
      end--;
    if (end > text)
      *VECTOR_PUSH(&items) = text_copy_n(text, (size_t)(end - text));
    text = next ? next + 1 : NULL;
  }
  return (struct text_list){items.items, items.count};
}

void text_list_free(struct text_list *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->items[i]);
  free(list->items);
  *list = (struct text_list){0};
}

bool text_list_has(const char *list, const char *name) {
  struct text_list items = text_split(list, ',');
  bool found = false;
  for (size_t i = 0; i < items.count; i++)
    found |= strcasecmp(items.items[i], name) == 0;
  text_list_free(&items);
  return found;
}
