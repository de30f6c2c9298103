/* The one place that says what is secret. Whatever shows a config's value or a message's field to
 * anyone, in a log, a trace, a report or a response, asks here first. */
#pragma once

#include "broker/base/util.h"

#define SECRET_SHOWN_AS "[hidden]"

/* Whether the value of this config key, with any prefix, or of this message field is secret. */
bool is_secret(const char *name);

/* A key that is not known, as it may be shown. One with no dot may be a piece of a secret whose
 * line lacks its backslash. */
const char *secret_hide_stray_key(const char *key);
