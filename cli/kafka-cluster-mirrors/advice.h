/* What to do next about a failure. These give a line of text, or NULL if they have none. */
#pragma once

#include "broker/base/error.h"

/* The tool got no answer from the destination. `reason` may be NULL. */
const char *advice_for_silence(error_code code, const char *reason);

/* The destination answered with this. A failed login or connection is then its own, at the source.
 */
const char *advice_for_answer(error_code code, const char *message);

/* An answer's code, or one that is not retriable if the source's certificate is to blame. */
error_code code_to_retry_by(error_code code, const char *message);

/* Whether a connection failed for a certificate, which another attempt will not mend. */
bool blames_certificate(const char *reason);
