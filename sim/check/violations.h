#pragma once

#include "sim/check/model.h"

/* Records a violation at the present event. */
void checks_violated(struct checks *checks, enum checker checker, const char *format, ...)
    PRINTF_LIKE(3);

/* Appends to `what`, which may be NULL, and returns false: `return amiss(what, "...")`. */
bool amiss(struct buffer *what, const char *format, ...) PRINTF_LIKE(2);
