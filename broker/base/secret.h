/* The one place that says what is secret. Whatever shows a config's value or a message's field to
 * anyone, in a log, a trace, a report or a response, asks here first. */
#pragma once

#include "broker/base/util.h"

#define SECRET_SHOWN_AS "[hidden]"

/* Whether the value of this config key, with any prefix, or of this message field is secret. */
bool is_secret(const char *name);

/* The value, or SECRET_SHOWN_AS. */
const char *secret_hide(const char *name, const char *value);
