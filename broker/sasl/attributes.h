/* The text of SCRAM's messages: `NAME=VALUE` attributes, separated by commas. */
#pragma once

#include "broker/base/arena.h"

/* A copy with a NUL after it, or NULL if the token holds one. */
char *token_text(struct arena *arena, struct bytes token);

/* If the text at the cursor is the attribute of this name, moves past it and its comma, and
 * returns its value. Otherwise, or if the value is empty, it returns NULL. */
char *attribute_take(struct arena *arena, const char **cursor, char name);

/* A user's name has "=2C" for a comma and "=3D" for an equals sign. NULL stays NULL, and is also
 * the result for any other escape. */
char *attribute_escape(struct arena *arena, const char *name);
char *attribute_unescape(struct arena *arena, const char *text);

char *base64_encode(struct arena *arena, struct bytes bytes);

/* Null if the text is NULL or not base64. */
struct bytes base64_decode(struct arena *arena, const char *text);
