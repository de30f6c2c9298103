/* A scenario's text, and the modules beside it that its runs have required. */
#pragma once

#include "broker/base/properties.h"

enum { SCENARIO_MAX_FILE_BYTES = 4 << 20 };

struct scenario_module {
  char *name; /* as given to `require`: "lib.setup" is the file lib/setup.lua */
  struct buffer text;
};

/* Read-only outside this module. Any number of runs may share one. */
struct scenario_source {
  char *name;   /* the file's, without its folder */
  char *folder; /* where modules are looked for; NULL if only `modules` may be required */
  struct buffer text;
  VECTOR(struct scenario_module) modules;
};

/* NULL, with `error` set, if the file cannot be read. */
struct scenario_source *scenario_source_read(const char *path, struct error *error);

/* A source that never touches a file, as a replay needs. These two copy their arguments. */
struct scenario_source *scenario_source_of(const char *name, struct bytes text);
void scenario_source_add_module(struct scenario_source *source, const char *name,
                                struct bytes text);

/* The built-in scenario in which the seed decides everything. */
struct scenario_source *scenario_source_random(void);

void scenario_source_free(struct scenario_source *source);

/* Finds a module, reading it from below the folder the first time. Valid until the next is added.
 * NULL, with `error` set, if there is none. */
const struct scenario_module *scenario_source_module(struct scenario_source *source,
                                                     const char *name, struct error *error);
