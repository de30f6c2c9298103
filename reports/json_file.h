/* Reading back the files that mirrorsim writes. */
#pragma once

#include "broker/base/error.h"
#include "reports/json.h"

/* Appends the file's bytes. */
error_code file_read(const char *path, struct buffer *contents, struct error *error);

/* Parses a file whose "format" is known, or returns NULL and fills `error`. `kind` is such as "a
 * summary". A whole number of 2^63 or more, which Jansson cannot hold, becomes a string of digits,
 * as json_to_seed() takes it. */
json_t *json_read_document(const char *path, const char *kind, struct error *error);
