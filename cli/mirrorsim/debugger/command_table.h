/* The commands of the prompt, and their help. */
#pragma once

#include "cli/mirrorsim/debugger/session.h"

/* Carries out a line that has no white space at its ends. `*repeats` tells whether an empty line
 * after it should do it again. */
error_code command_perform(struct session *session, const char *line, bool *repeats,
                           struct error *error);

/* Visits the words that may follow what has been typed: `line` up to the word that is being typed.
 * They are borrowed for the length of the call. */
void command_visit_words(struct session *session, const char *line,
                         void (*visit)(void *context, const char *word), void *context);
