/* What a handler asks about its request's rights. Without an authorizer, all is allowed. */
#pragma once

#include "broker/net/request.h"

/* An authorized-operations field that was not asked for. */
#define OPERATIONS_OMITTED INT32_MIN

/* Whether the request's principal may do this, by the ACLs of this moment. A denial is logged. */
bool request_may(const struct request *request, enum acl_operation operation,
                 enum acl_resource type, const char *name);
bool request_may_on_cluster(const struct request *request, enum acl_operation operation);

/* The same without the log: for filtering a list, or a first try that has a fallback. */
bool request_may_quietly(const struct request *request, enum acl_operation operation,
                         enum acl_resource type, const char *name);

/* Whether there could be a resource of this type on which it may (KIP-679). */
bool request_may_on_any(const struct request *request, enum acl_operation operation,
                        enum acl_resource type);

/* A bit for each operation that it may do on the resource (KIP-430). */
int32_t request_operations(const struct request *request, enum acl_resource type, const char *name);

struct access {
  enum acl_operation operation;
  enum acl_resource type;
  const char *name; /* NULL for any resource of the type */
  bool is_quiet;
};

/* What answers these questions: see security/authorizer.h. */
struct authorizer {
  bool (*allows)(struct authorizer *authorizer, const struct request *request,
                 struct access access);
  /* If not, the request's connection is closed: a client takes a denial as final. */
  bool (*can_judge)(struct authorizer *authorizer, const struct request *request);
};
