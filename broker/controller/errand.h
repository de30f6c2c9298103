/* One request to the active controller, on a connection of its own, repeated through failures and
 * changes of controller. */
#pragma once

#include "broker/quorum/quorum.h"

/* Sends until there is a response without NOT_CONTROLLER in it. When exchange.timeout_ms is up, the
 * callback gets ERR_REQUEST_TIMED_OUT. The request is copied. `call` is as for client_send(), but
 * must be given, and cancelled before the quorum is freed. */
void errand_send(struct env *env, struct quorum *quorum, const struct exchange *exchange,
                 struct call *call);
