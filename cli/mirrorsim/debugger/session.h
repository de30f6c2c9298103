/* The state of the prompt, and the commands that run in its own process. */
#pragma once

#include "cli/mirrorsim/debugger/timeline.h"

struct session {
  struct timeline timeline;
  struct breakpoints breakpoints;
  int last_breakpoint_number;
  bool wants_to_quit;
};

typedef error_code (*session_command)(struct session *session, const char *words,
                                      struct error *error);

/* motions.c */
error_code step_forward(struct session *session, const char *words, struct error *error);
error_code step_back(struct session *session, const char *words, struct error *error);
error_code go_to_next(struct session *session, const char *words, struct error *error);
error_code go_to_previous(struct session *session, const char *words, struct error *error);
error_code go_to(struct session *session, const char *words, struct error *error);
error_code continue_forward(struct session *session, const char *words, struct error *error);
error_code continue_backward(struct session *session, const char *words, struct error *error);

/* controls.c */
error_code set_breakpoint(struct session *session, const char *words, struct error *error);
error_code list_breakpoints(struct session *session, const char *words, struct error *error);
error_code delete_breakpoint(struct session *session, const char *words, struct error *error);
error_code diverge(struct session *session, const char *words, struct error *error);
error_code undo_injection(struct session *session, const char *words, struct error *error);
error_code print_status(struct session *session, const char *words, struct error *error);
