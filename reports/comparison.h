/* Two sweeps side by side. */
#pragma once

#include "reports/json.h"

/* What comparison.json holds, from the summary.json of each of two folders. */
json_t *comparison_create(const char *const folders[2], json_t *const summaries[2]);

/* These append the comparison as a table of plain text, and as a page. */
void comparison_render_text(const json_t *comparison, struct buffer *text);
void comparison_render_page(const json_t *comparison, struct buffer *page);
