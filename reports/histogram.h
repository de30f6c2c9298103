/* How a measure is spread over the runs of a sweep, as a table with bars. */
#pragma once

#include "reports/summary.h"

void histogram_render(const struct summary *summary, const struct measure_series *series,
                      struct buffer *page);
