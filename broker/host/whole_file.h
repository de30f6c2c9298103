/* Small files that an operator names: settings, keys and certificates. */
#pragma once

#include "broker/base/buffer.h"

/* Fills an empty buffer with at most 1 MiB. Returns 0 or an errno. */
int whole_file_read(const char *path, struct buffer *contents);
