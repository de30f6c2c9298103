/* Small checksummed files of key=number lines. */
#pragma once

#include "broker/base/properties.h"

/* False if the key is missing, or its value is no number. */
bool properties_get_number(const struct properties *properties, const char *key, int64_t *number);

/* Reads one number of a file's text. False if the file is damaged, or lacks it. */
bool checksummed_number(struct bytes text, const char *key, int64_t *number);
