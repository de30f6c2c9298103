/* The controller's decisions about mirrors. It never talks to a source: brokers do, and bring it
 * what they found. */
#pragma once

#include "broker/net/request.h"

/* Their part is the controller. */
extern const struct route controller_mirror_routes[];
