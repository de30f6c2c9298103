/* NUL-terminated strings. Those returned are on the heap. */
#pragma once

#include "broker/base/util.h"

/* NULL stays NULL. */
char *text_copy(const char *text);
char *text_copy_n(const char *text, size_t size);
char *text_format(const char *format, ...) PRINTF_LIKE(1);

/* Frees `*slot` and stores a copy of `text`, which may be NULL or `*slot` itself. */
void text_replace(char **slot, const char *text);

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Accepts a whole decimal number and nothing else. */
bool text_to_i64(const char *text, int64_t *value);

/* Java's String.hashCode() of UTF-8 text, by which Kafka assigns keys to coordinators. */
int32_t text_java_hash(const char *text);

struct text_list {
  char **items;
  size_t count;
};

/* Splits at `separator`, trims white space and drops empty items. NULL gives an empty list. */
struct text_list text_split(const char *text, char separator);
void text_list_free(struct text_list *list);

/* Whether a comma-separated list has the item, in either case. */
bool text_list_has(const char *list, const char *name);
