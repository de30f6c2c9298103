/* A sweep as JUnit XML: a suite for each scenario, and a test for each seed. */
#pragma once

#include "reports/summary.h"

/* The summary must be finished, and `json` is its summary.json. Each requirement is a test too, and
 * a sweep that ran nothing has one test, in error. */
void junit_render(const struct summary *summary, const json_t *json, struct buffer *xml);
