/* A sweep's findings as the workflow commands that GitHub Actions shows beside the code. */
#pragma once

#include "reports/summary.h"

/* Appends a line for each group of failures and each missed requirement in `json`. */
void annotations_render(const struct summary *summary, const json_t *json, struct buffer *text);

/* Appends the text with a space inside whatever the runner would take for a workflow command. */
void annotations_defuse(const char *text, struct buffer *defused);
