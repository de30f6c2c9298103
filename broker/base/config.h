/* Typed config tables: properties in, a checked struct out.
 *
 * A table is declared once as a list of X(TYPE, field, "key", "default", minimum). CONFIG_FIELD
 * turns it into struct members and CONFIG_KEY into the rows that config_load() reads. */
#pragma once

#include "broker/base/properties.h"

enum config_type { CONFIG_BOOL, CONFIG_I32, CONFIG_I64, CONFIG_TEXT };

typedef bool config_BOOL;
typedef int32_t config_I32;
typedef int64_t config_I64;
typedef char *config_TEXT;

#define CONFIG_FIELD(type, field, key, fallback, minimum) config_##type field;
#define CONFIG_KEY(owner, type, field, key, fallback, minimum)                                     \
  {key, fallback, minimum, offsetof(owner, field), CONFIG_##type},

struct config_key {
  const char *name;
  const char *fallback; /* NULL leaves text NULL and a number at -1 */
  int64_t minimum;
  size_t offset;
  enum config_type type;
};

struct config_table {
  const struct config_key *keys;
  size_t count;
};

const struct config_key *config_find(const struct config_table *table, const char *name);

/* Sets every field of `config` that the table has. Other keys are left for the caller to judge.
 * Call config_free() afterwards, even after an error. */
error_code config_load(const struct config_table *table, const struct properties *properties,
                       void *config, struct error *error);
void config_free(const struct config_table *table, void *config);
