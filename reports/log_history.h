/* How each replica's log grew and was cut, as the checkers' shadow replicas show it.
 *
 * A strand is a run of batches that one node wrote first, in one epoch. A log is a list of ranges
 * of strands, so two logs hold the same batch at an offset exactly if both have the same strand
 * there. Epochs alone would not tell: two clusters count theirs apart. */
#pragma once

#include "lua/scenario.h"
#include "reports/json.h"

struct log_history;

/* Free it before the run. */
struct log_history *log_history_start(const struct scenario_run *run);
void log_history_free(struct log_history *history);

/* page/logs.js has the form. Growth is kept at a resolution that bounds the size. */
json_t *log_history_json(struct log_history *history);
