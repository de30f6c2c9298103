/* The journal as lines of text, in the columns of --trace. */
#pragma once

#include "cli/mirrorsim/debugger/journal.h"
#include "cli/mirrorsim/terminal.h"

#define SAY(...) terminal_print(stdout, __VA_ARGS__)

struct time_text {
  char text[32];
};

/* Such as "12.000345". */
struct time_text time_text(int64_t time_us);

/* Appends the sender, the API and every field. */
void message_text(const struct kept_message *message, struct buffer *text);

/* A line that begins with the event's time and number. */
void print_line(const struct journal *journal, uint64_t event, const char *who, const char *text);

/* One line, abridged. */
void print_entry(const struct journal *journal, const struct entry *entry);

/* What set the event off, unless its messages tell that, and then its entries. */
void print_event(const struct journal *journal, uint64_t event);

/* Appends what sets a step off, such as "a timer fires". */
void step_text(const struct step *step, struct buffer *text);
