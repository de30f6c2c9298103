/* report.html. The verdict, measures and violations are plain HTML; scripts draw the rest. */
#pragma once

#include "reports/json.h"

/* `recording` is NULL if the run left none. */
void run_page_render(const json_t *result, const json_t *recording, struct buffer *page);
