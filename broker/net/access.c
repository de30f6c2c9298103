#include "broker/net/access.h"

static bool allows(const struct request *request, struct access access) {
  return !request->authorizer || request->authorizer->allows(request->authorizer, request, access);
}

bool request_may(const struct request *request, enum acl_operation operation,
                 enum acl_resource type, const char *name) {
  return allows(request, (struct access){operation, type, name ? name : "", false});
}

bool request_may_on_cluster(const struct request *request, enum acl_operation operation) {
  return request_may(request, operation, ACL_CLUSTER, ACL_CLUSTER_NAME);
}

bool request_may_quietly(const struct request *request, enum acl_operation operation,
                         enum acl_resource type, const char *name) {
  return allows(request, (struct access){operation, type, name ? name : "", true});
}

bool request_may_on_any(const struct request *request, enum acl_operation operation,
                        enum acl_resource type) {
  return allows(request, (struct access){operation, type, NULL, false});
}

int32_t request_operations(const struct request *request, enum acl_resource type,
                           const char *name) {
  enum { CONFIGS = 1 << ACL_DESCRIBE_CONFIGS | 1 << ACL_ALTER_CONFIGS };
  enum { LIFE = 1 << ACL_CREATE | 1 << ACL_ALTER | 1 << ACL_DELETE | 1 << ACL_DESCRIBE };
  static const int32_t SUPPORTED[ACL_RESOURCE_COUNT] = {
      [ACL_TOPIC] = 1 << ACL_READ | 1 << ACL_WRITE | LIFE | CONFIGS,
      [ACL_GROUP] = 1 << ACL_READ | 1 << ACL_DESCRIBE | 1 << ACL_DELETE | CONFIGS,
      [ACL_CLUSTER] = 1 << ACL_CREATE | 1 << ACL_ALTER | 1 << ACL_DESCRIBE |
                      1 << ACL_CLUSTER_ACTION | 1 << ACL_IDEMPOTENT_WRITE | CONFIGS,
      [ACL_TRANSACTIONAL_ID] = 1 << ACL_DESCRIBE | 1 << ACL_WRITE | 1 << ACL_TWO_PHASE_COMMIT,
      [ACL_MIRROR] = LIFE | CONFIGS,
  };
  int32_t allowed = 0;
  for (enum acl_operation operation = ACL_READ; operation < ACL_OPERATION_COUNT; operation++)
    if ((SUPPORTED[type] & 1 << operation) && request_may_quietly(request, operation, type, name))
      allowed |= 1 << operation;
  return allowed;
}
