/* Running towards a goal, and looking back for one. */
#pragma once

#include "cli/mirrorsim/debugger/breakpoint.h"
#include "cli/mirrorsim/debugger/link.h"

/* Set the first three. */
struct search {
  struct subject *subject;
  struct goal goal;
  struct breakpoints breakpoints;
  bool has_begun;
  bool is_over;
  struct stop stop;
  struct error error;
};

/* Runs a few thousand events at most. */
void search_go_on(struct search *search);

/* Says which conditions raised an error when they were last asked. */
void search_print_mistakes(const struct search *search);

/* Finds the goal's time, or else the last event before the goal's that hits a breakpoint without a
 * condition, in what has run. With no such event, the stop is STOP_END at event 0. */
void search_look_back(struct search *search);
