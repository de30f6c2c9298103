/* --grant and --revoke: ACLs on a mirror, a type of resource that Kafka's tools do not know. */
#include <strings.h>

#include "broker/metadata/acls.h"
#include "broker/wire/messages/access.h"
#include "cli/kafka-cluster-mirrors/actions.h"
#include "cli/kafka-cluster-mirrors/call.h"
#include "cli/kafka-cluster-mirrors/print.h"

static bool read_acl(const struct options *options, struct acl *acl, struct arena *arena) {
  static const enum acl_operation OPERATIONS[] = {
      ACL_ALL,      ACL_CREATE,        ACL_ALTER,           ACL_DELETE,
      ACL_DESCRIBE, ACL_ALTER_CONFIGS, ACL_DESCRIBE_CONFIGS};
  const char *name = options->values[OPTION_OPERATION];
  *acl = (struct acl){ACL_MIRROR,  options->values[OPTION_MIRROR],
                      ACL_LITERAL, options->values[OPTION_PRINCIPAL],
                      "*",         .permission_type = ACL_ALLOW};
  for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++)
    if (strcasecmp(name, acl_operation_name(OPERATIONS[i])) == 0)
      acl->operation = (int8_t)OPERATIONS[i];
  if (!acl->operation)
    print_failure(ERR_NONE,
                  arena_format(arena, "--operation takes " MIRROR_OPERATIONS ", not '%s'", name));
  return acl->operation != ACL_OPERATION_UNKNOWN;
}

static error_code error_of_grant(const void *message) {
  const struct create_acls_response *response = message;
  return response->results_count == 1 ? response->results->error_code : ERR_UNKNOWN_SERVER_ERROR;
}

bool grant_right(const struct options *options, struct arena *arena) {
  struct acl acl;
  struct call_spec spec = {.api = &create_acls_api,
                           .request = &(struct create_acls_request){&acl, 1},
                           .error_of = error_of_grant};
  const struct create_acls_response *response =
      read_acl(options, &acl, arena) ? call_cluster(options, &spec, arena) : NULL;
  if (!response)
    return false;
  error_code code = error_of_grant(response);
  if (code)
    print_failure(code, response->results_count > 0 ? response->results->error_message : NULL);
  else
    print_line(stdout, "%s has %s on mirror %s.", acl.principal, acl_operation_name(acl.operation),
               acl.resource_name);
  return code == ERR_NONE;
}

static error_code error_of_revoke(const void *message) {
  const struct delete_acls_response *response = message;
  return response->filter_results_count == 1 ? response->filter_results->error_code
                                             : ERR_UNKNOWN_SERVER_ERROR;
}

bool revoke_right(const struct options *options, struct arena *arena) {
  struct acl acl;
  struct call_spec spec = {.api = &delete_acls_api,
                           .request = &(struct delete_acls_request){&acl, 1},
                           .error_of = error_of_revoke};
  const struct delete_acls_response *response =
      read_acl(options, &acl, arena) ? call_cluster(options, &spec, arena) : NULL;
  if (!response)
    return false;
  error_code code = error_of_revoke(response);
  if (code)
    print_failure(code, response->filter_results_count > 0 ? response->filter_results->error_message
                                                           : NULL);
  else
    print_line(stdout, "%s the grant of %s on mirror %s to %s.",
               response->filter_results->matching_acls_count > 0 ? "Revoked" : "Did not find",
               acl_operation_name(acl.operation), acl.resource_name, acl.principal);
  return code == ERR_NONE;
}
