/* DescribeAcls and DescribeClientQuotas, which a node answers from its own image. */
#pragma once

#include "broker/net/request.h"

#define NO_AUTHORIZER_MESSAGE "There is no authorizer: authorizer.class.name is not set."

/* Their part is the quorum. */
extern const struct route access_listing_routes[];
