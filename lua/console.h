/* Lua that a person types into a run that stands between two events, or has ended. Any of it
 * disturbs the run, so a run that must stay as it is does this in a fork. */
#pragma once

#include "lua/scenario.h"

enum console_mode {
  CONSOLE_EVALUATE, /* an expression or statements; the text of the answer shows their values */
  CONSOLE_INJECT,   /* the same, or a fault in words, such as "crash A-1 duration=5s" */
  CONSOLE_TEST,     /* a condition, which must not block */
};

/* A zeroed one is empty. It must not move or go until it is done or the run is over. */
struct console_answer {
  bool is_done;
  bool has_failed; /* the text is then the error */
  bool is_true;
  struct buffer text;
};

/* Runs the code as a task until it first blocks. The run must have had its first event. The code
 * sees `sim`, `faults`, `node`, the clusters by their names, and the scenario's own variables. */
void console_start(struct scenario_run *run, enum console_mode mode, const char *code,
                   struct console_answer *answer);

/* Lets a run that has ended take code again. Its script does not go on. */
void console_revive(struct scenario_run *run);

/* Whether it is a well-formed condition. It needs no run. */
error_code console_check_condition(const char *code, struct error *error);

/* "FILE:LINE" where the scenario's main task waits, or its name. The caller frees it. */
char *console_place(const struct scenario_run *run);
