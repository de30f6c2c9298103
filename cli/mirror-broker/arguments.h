/* mirror-broker's command line. */
#pragma once

#include "broker/base/event.h"
#include "broker/base/properties.h"

struct arguments {
  enum { RUN_BROKER, SHOW_HELP, SHOW_VERSION } purpose;
  const char *properties_path; /* NULL if none is given */
  struct properties overrides;
  enum event_level log_level;
};

extern const char USAGE[];

/* Free the overrides afterwards, even after an error. */
error_code arguments_parse(struct arguments *arguments, int count, char **words,
                           struct error *error);
