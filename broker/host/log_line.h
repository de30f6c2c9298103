/* The real broker's log: one line an event, with the time in UTC and the level. */
#pragma once

#include <stdio.h>

#include "broker/base/event.h"

/* Reads "trace", "debug", "info", "warning" (or "warn") or "error", in either case. */
bool log_level_parse(const char *text, enum event_level *level);

/* Appends what stands before the event. */
void log_line_begin(struct buffer *line, int64_t wall_ms, enum event_level level);

void log_line_write(FILE *log, int64_t wall_ms, const struct event *event);
