/* --trace: a line on stderr for everything that happens, as it happens. */
#pragma once

#include "lua/scenario.h"

/* The levels of events, and below them one that shows every message too. */
enum { TRACE_MESSAGES = LEVEL_TRACE - 1 };

const char *level_name(int level);
bool level_named(const char *name, int *level);

struct tracing;

/* The run must record, since phases and notes come from its trace. Free it before the run. */
struct tracing *tracing_start(const struct scenario_run *run, int lowest_level);
void tracing_free(struct tracing *tracing);

/* Prints the phases and notes that nothing has followed. */
void tracing_flush(struct tracing *tracing);
