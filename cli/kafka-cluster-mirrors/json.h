/* What the tool's --json outputs share. */
#pragma once

#include <jansson.h>

#include "broker/base/arena.h"

/* A string of valid UTF-8, or null for NULL. */
json_t *json_text(const char *text, struct arena *arena);

/* Prints the value on stdout, and frees it. */
void dump_json(json_t *value);
