#include "cli/kafka-cluster-mirrors/json.h"

/* A message that was cut short can end inside a character, and JSON must be valid UTF-8. */
json_t *json_text(const char *text, struct arena *arena) {
  json_t *value = text ? json_string(text) : json_null();
  if (value)
    return value;
  char *ascii = arena_text(arena, text);
  for (char *c = ascii; *c; c++)
    if ((uint8_t)*c > 0x7F)
      *c = '?';
  return json_string(ascii);
}

void dump_json(json_t *value) {
  json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
  putchar('\n');
  json_decref(value);
}
