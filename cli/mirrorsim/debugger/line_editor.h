/* Reading lines at a terminal, with editing, a history that is kept, and completion. */
#pragma once

#include <stdbool.h>

/* Visits the words that may follow `line`. */
typedef void (*word_source)(void *context, const char *line,
                            void (*visit)(void *visit_context, const char *word),
                            void *visit_context);

struct line_editor;

struct line_editor *line_editor_open(word_source words, void *context);
void line_editor_close(struct line_editor *editor);

/* NULL at the end of the input. Ctrl-C drops the line, if SIGINT has a handler, and another is
 * read. The caller frees the line. */
char *line_editor_read(struct line_editor *editor, const char *prompt);
