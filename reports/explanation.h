/* explain.json for people: as text for a terminal, and as a page with a plot. */
#pragma once

#include "reports/json.h"

void explanation_render_text(const json_t *explanation, struct buffer *text);
void explanation_render_page(const json_t *explanation, struct buffer *page);

/* ---- What the two share. The caller frees each text. ---- */

/* When the failure became certain. */
char *explanation_verdict(const json_t *explanation);

/* Where its chance rose most. NULL if that is where it became certain, or by too little to tell. */
char *explanation_jump(const json_t *explanation);

/* What was varied, and how far to trust the result. */
char *explanation_method(const json_t *explanation);

/* Such as "FAULT crash A-1". */
char *explanation_moment(const json_t *moment);

/* "before", "within" or "after", as the moment lies to a stretch. */
const char *explanation_side(const json_t *stretch, const json_t *moment);
