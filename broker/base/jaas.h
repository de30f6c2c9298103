/* The value of sasl.jaas.config: `MODULE FLAG NAME=VALUE...;`. */
#pragma once

#include "broker/base/properties.h"

/* Adds the options of the one login module, whose class must end with `module`. An error names
 * `key`, and quotes nothing of the text. */
error_code jaas_parse(const char *key, const char *text, const char *module,
                      struct properties *options, struct error *error);
