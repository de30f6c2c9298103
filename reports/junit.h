/* A sweep as JUnit XML: a suite for each scenario, and a test for each seed. */
#pragma once

#include "reports/summary.h"

/* The summary must be finished. */
void junit_render(const struct summary *summary, struct buffer *xml);
