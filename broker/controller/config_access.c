#include "broker/controller/config_access.h"

error_code authorize_configs(const struct request *request, enum acl_operation operation,
                             int8_t type, const char *name, struct error *error) {
  switch (type) {
  case RESOURCE_TOPIC:
    if (!request_may(request, operation, ACL_TOPIC, name))
      return error_set(error, ERR_TOPIC_AUTHORIZATION_FAILED, "Topic authorization failed.");
    return topic_name_check(name, error);
  case RESOURCE_GROUP:
    if (!request_may(request, operation, ACL_GROUP, name))
      return error_set(error, ERR_GROUP_AUTHORIZATION_FAILED, "Group authorization failed.");
    return *name ? ERR_NONE : error_set(error, ERR_INVALID_REQUEST, "a group needs a name");
  case RESOURCE_BROKER:
    if (!request_may_on_cluster(request, operation))
      return error_set(error, ERR_CLUSTER_AUTHORIZATION_FAILED, "Cluster authorization failed.");
    return ERR_NONE;
  default:
    return error_set(error, ERR_INVALID_REQUEST,
                     "only topics, brokers and groups have configs here, not resource type %d",
                     type);
  }
}
