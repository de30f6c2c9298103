/* An ordered set of key=value pairs, and Java's .properties format. A zeroed one is empty. */
#pragma once

#include "broker/base/buffer.h"
#include "broker/base/error.h"
#include "broker/base/memory.h"

struct property {
  char *key;
  char *value;
};

struct properties {
  struct property *items;
  size_t count;
  size_t capacity;
};

void properties_free(struct properties *properties);

/* NULL if the key is not set. */
const char *properties_get(const struct properties *properties, const char *key);

/* Copies both. A NULL value removes the key. */
void properties_set(struct properties *properties, const char *key, const char *value);
void properties_set_all(struct properties *properties, const struct properties *from);

/* Adds the pairs of a file's text, as java.util.Properties reads UTF-8. A byte order mark is
 * skipped. An error names the line. */
error_code properties_parse(struct properties *properties, struct bytes text, struct error *error);
