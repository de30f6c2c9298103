/* A file of salvaged records as JSON Lines. It gets its name only once it is whole. Each call that
 * fails has said why on stderr. */
#pragma once

#include <stdio.h>

#include "broker/wire/compression.h"
#include "broker/wire/messages/salvage.h"

struct export {
  const char *path;
  char *partial_path;
  FILE *file;
  struct codecs codecs;
  int64_t record_count;
};

/* Refuses a file that exists: it may hold salvage that has since expired. */
bool export_open(struct export *export, const char *path);

bool export_page(struct export *export, const struct salvage_copy *copy,
                 const struct salvage_page *page);

/* Unless it `is_whole`, what was written stays under the partial name. */
bool export_close(struct export *export, bool is_whole);
