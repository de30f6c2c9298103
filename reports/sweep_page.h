/* index.html: a sweep's failures, measures and probes. */
#pragma once

#include "reports/summary.h"

/* `summary` is what summary.json holds of the `tally`. */
void sweep_page_render(const struct summary *tally, const json_t *summary, struct buffer *page);
