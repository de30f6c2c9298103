#include "broker/base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const struct error_entry {
  const char *name;
  error_code code;
  bool retriable;
} ERRORS[] = {
#define X(name, number, retriable) {#name, number, retriable},
    KAFKA_ERRORS(X) MIRROR_ERRORS(X) LOCAL_ERRORS(X)
#undef X
};

static const struct error_entry *find(error_code code) {
  for (size_t i = 0; i < COUNT_OF(ERRORS); i++)
    if (ERRORS[i].code == code)
      return &ERRORS[i];
  return NULL;
}

const char *error_name(error_code code) {
  const struct error_entry *entry = find(code);
  return entry ? entry->name : "UNKNOWN_ERROR_CODE";
}

bool error_is_retriable(error_code code) {
  const struct error_entry *entry = find(code);
  return entry && entry->retriable;
}

error_code error_set(struct error *error, error_code code, const char *format, ...) {
  if (!error)
    return code;
  error->code = code;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return code;
}
