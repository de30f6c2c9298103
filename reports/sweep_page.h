/* index.html: a sweep's failures, measures and probes. */
#pragma once

#include "reports/json.h"

/* `summary` is what summary.json holds. */
void sweep_page_render(const json_t *summary, struct buffer *page);
