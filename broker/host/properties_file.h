/* Reads a .properties file that a user names. */
#pragma once

#include "broker/base/properties.h"

/* Adds the file's pairs. It may be a pipe. An error names the file. */
error_code properties_file_load(struct properties *properties, const char *path,
                                struct error *error);
