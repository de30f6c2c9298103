#include "broker/metadata/topic_name.h"

#include <stdlib.h>

#include "broker/base/text.h"

enum { MAX_TOPIC_NAME_LENGTH = 249 };

bool topic_is_internal(const char *name) {
  return text_equal(name, OFFSETS_TOPIC) || text_equal(name, TRANSACTION_STATE_TOPIC) ||
         text_equal(name, MIRROR_STATE_TOPIC);
}

int32_t topic_partition_of_key(const char *key, int32_t partition_count) {
  int32_t hash = text_java_hash(key);
  return (hash == INT32_MIN ? 0 : abs(hash)) % partition_count;
}

static bool is_legal_in_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
         c == '_' || c == '-';
}

error_code topic_name_check(const char *name, struct error *error) {
  if (!*name || text_equal(name, ".") || text_equal(name, ".."))
    return error_set(error, ERR_INVALID_TOPIC_EXCEPTION,
                     "a topic's name cannot be empty, '.' or '..'");
  if (strlen(name) > MAX_TOPIC_NAME_LENGTH)
    return error_set(error, ERR_INVALID_TOPIC_EXCEPTION,
                     "a topic's name can have at most %d characters", MAX_TOPIC_NAME_LENGTH);
  for (const char *c = name; *c; c++)
    if (!is_legal_in_name(*c))
      return error_set(error, ERR_INVALID_TOPIC_EXCEPTION,
                       "the topic name '%s' has a character other than ASCII letters, digits, "
                       "'.', '_' and '-'",
                       name);
  return ERR_NONE;
}

char *topic_metric_name(const char *name) {
  char *copy = text_copy(name);
  for (char *dot = copy; (dot = strchr(dot, '.'));)
    *dot = '_';
  return copy;
}
