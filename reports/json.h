/* What the reports need on top of Jansson. */
#pragma once

#include <jansson.h>

#include "broker/base/buffer.h"

/* The size of the UTF-8 character that begins `text`, or 0 if that is malformed or NUL. */
size_t utf8_character_size(struct bytes text);

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

/* A string in which malformed UTF-8 is replaced; null for NULL. */
json_t *json_of_text(const char *text);

/* Any bytes, exactly: a string if they are UTF-8, and otherwise {"hex": "..."}. */
json_t *json_of_bytes(struct bytes bytes);

/* Appends what json_of_bytes() was given. False if the value has another form. */
bool json_to_bytes(const json_t *value, struct buffer *bytes);

/* A number if every JSON reader holds it exactly, and otherwise a string of digits. */
json_t *json_of_seed(uint64_t seed);
bool json_to_seed(const json_t *value, uint64_t *seed);

/* Accepts a whole decimal number from 0 to 2^64 - 1 and nothing else. */
bool seed_parse(const char *text, uint64_t *seed);

json_t *json_of_time(int64_t time_us);

/* Members of an object. A missing one is NULL or 0. */
const char *json_text_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);

/* Appends the value, on one line unless `flags` has a JSON_INDENT. */
void json_render(const json_t *value, size_t flags, struct buffer *text);

/* Appends the text of a result file: indented, with every "seed" as a number. */
void json_render_document(const json_t *value, struct buffer *text);
