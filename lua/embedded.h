/* The Lua that is compiled into the program. embed.lua generates the definitions. */
#pragma once

#include "broker/base/bytes.h"

struct embedded_module {
  const char *name; /* "mirrorsim.faults" for modules/mirrorsim/faults.lua */
  struct bytes text;
};

/* Ends with a NULL name. */
extern const struct embedded_module embedded_modules[];

extern const struct bytes embedded_random_scenario;

/* What that scenario requires: "lib.dice" for scenarios/chaos/lib/dice.lua. Ends likewise. */
extern const struct embedded_module embedded_random_modules[];
