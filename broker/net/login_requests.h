/* SaslHandshake and SaslAuthenticate, which every listener serves. */
#pragma once

#include "broker/net/request.h"

/* They need no part. */
extern const struct route login_routes[];
