#include "broker/base/config.h"

#include <inttypes.h>
#include <strings.h>

#include "broker/base/text.h"

const struct config_key *config_find(const struct config_table *table, const char *name) {
  for (size_t i = 0; i < table->count; i++)
    if (strcmp(table->keys[i].name, name) == 0)
      return &table->keys[i];
  return NULL;
}

/* Kafka trims every value. */
static char *trimmed_copy(const char *text) {
  text += strspn(text, " \t\r\n");
  size_t size = strlen(text);
  while (size > 0 && strchr(" \t\r\n", text[size - 1]))
    size--;
  return text_copy_n(text, size);
}

static error_code load_number(const struct config_key *key, const char *text, void *field,
                              struct error *error) {
  int64_t maximum = key->type == CONFIG_I32 ? INT32_MAX : INT64_MAX;
  int64_t value = -1;
  if (text && (!text_to_i64(text, &value) || value < key->minimum || value > maximum))
    return error_set(error, ERR_INVALID_CONFIG,
                     "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                     key->name, key->minimum, maximum, text);
  if (key->type == CONFIG_I32)
    *(int32_t *)field = (int32_t)value;
  else
    *(int64_t *)field = value;
  return ERR_NONE;
}

static error_code load_value(const struct config_key *key, const char *text, void *field,
                             struct error *error) {
  if (key->type == CONFIG_TEXT) {
    *(char **)field = text_copy(text);
    return ERR_NONE;
  }
  if (key->type != CONFIG_BOOL)
    return load_number(key, text, field, error);
  *(bool *)field = text && strcasecmp(text, "true") == 0;
  if (text && !*(bool *)field && strcasecmp(text, "false") != 0)
    return error_set(error, ERR_INVALID_CONFIG, "%s must be true or false, not '%s'", key->name,
                     text);
  return ERR_NONE;
}

error_code config_load(const struct config_table *table, const struct properties *properties,
                       void *config, struct error *error) {
  error_code result = ERR_NONE;
  for (size_t i = 0; i < table->count; i++) {
    const struct config_key *key = &table->keys[i];
    const char *given = properties_get(properties, key->name);
    char *text = given ? trimmed_copy(given) : text_copy(key->fallback);
    error_code code = load_value(key, text, (char *)config + key->offset, result ? NULL : error);
    if (!result)
      result = code;
    free(text);
  }
  return result;
}

void config_free(const struct config_table *table, void *config) {
  for (size_t i = 0; i < table->count; i++)
    if (table->keys[i].type == CONFIG_TEXT)
      text_replace((char **)((char *)config + table->keys[i].offset), NULL);
}
