/* Finds the name that a misspelt one was meant to be. */
#pragma once

#include "broker/base/util.h"

/* Set `given`, zero the rest, and offer it each right name. It copies none of them. */
struct spelling {
  const char *given;
  const char *nearest; /* NULL until a name is offered */
  size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *name);

/* The nearest name if it is near enough to be what was meant, or else NULL. */
const char *spelling_guess(const struct spelling *spelling);
