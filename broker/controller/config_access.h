/* Who may see or change the configs of a resource. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/net/access.h"

/* The authorization error for the resource's type, or ERR_INVALID_REQUEST for a type that has no
 * configs here. */
error_code authorize_configs(const struct request *request, enum acl_operation operation,
                             int8_t type, const char *name, struct error *error);
