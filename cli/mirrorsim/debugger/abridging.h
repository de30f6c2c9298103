/* Leaves out of a line what seldom tells anything, so that the rest fits on a screen. */
#pragma once

#include "cli/mirrorsim/debugger/journal.h"

/* Appends an event without its topic's id, or a message without its limits, timeouts and empty
 * fields, and with topics by name. */
void abridge(const struct world *world, const struct entry *entry, const char *text,
             struct buffer *line);
