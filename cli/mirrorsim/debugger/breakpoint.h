/* A reason to stop: "FILTER", "if CONDITION" or "FILTER if CONDITION". */
#pragma once

#include "cli/mirrorsim/debugger/filter.h"
#include "cli/mirrorsim/debugger/subject.h"

struct breakpoint {
  int number; /* 0 for one that serves a single command */
  char *text;
  struct filter filter;
  bool has_filter;
  const char *condition; /* within `text`, or NULL */
  /* Of the condition, as it was last asked. */
  bool was_true;
  char *mistake;
};

struct breakpoints {
  struct breakpoint *items;
  size_t count, capacity;
};

/* Empty text matches all that is notable. */
error_code breakpoints_add(struct breakpoints *breakpoints, int number, const char *text,
                           struct error *error);
void breakpoints_remove(struct breakpoints *breakpoints, size_t index);
void breakpoints_free(struct breakpoints *breakpoints);

bool breakpoints_have_conditions(const struct breakpoints *breakpoints);

/* As lines, for another process. The caller frees the text. */
char *breakpoints_write(const struct breakpoints *breakpoints);
struct breakpoints breakpoints_read(const char *text);

/* Whether it stops at the event that has just run. Asking a condition disturbs the run. One that
 * raises an error counts as false, since what it speaks of may not exist yet; `error` is set only
 * if it cannot be asked again. */
bool breakpoint_is_hit(struct breakpoint *breakpoint, struct subject *subject, struct error *error);
