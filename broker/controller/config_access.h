/* The resources that have configs, and who may see or change them. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/net/access.h"

/* A name that no resource of another type has. */
static inline const char *resource_identity(int8_t type, const char *name, struct arena *arena) {
  return arena_format(arena, "%d %s", type, name);
}

/* The authorization error for the resource's type, or ERR_INVALID_REQUEST for a type that has no
 * configs here. */
error_code authorize_configs(const struct request *request, enum acl_operation operation,
                             int8_t type, const char *name, struct error *error);
