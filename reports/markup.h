/* Writing HTML and XML in which text stays text. */
#pragma once

#include "broker/base/buffer.h"

/* Appends the template with each %s replaced by its escaped argument, which is safe as an
 * element's text and in a quoted attribute. There is no other conversion. */
void markup(struct buffer *page, const char *template, ...) PRINTF_LIKE(2);
