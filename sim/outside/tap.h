/* Reads real applications' requests and responses, and tells the history and the checkers what a
 * simulated client would tell them itself. It changes nothing in the run. */
#pragma once

#include "sim/check/checks.h"

struct outside;
struct tap;

/* Before there is any application. Each has the same index for the checks as for `outside`. */
struct tap *tap_create(struct outside *outside, struct checks *checks, struct history *history);

/* After outside_halt(). */
void tap_free(struct tap *tap);
