#include "broker/security/authorizer.h"

#include "broker/security/acl_rules.h"

struct standard_authorizer {
  struct authorizer interface;
  struct env *env;
  const struct broker_config *config;
  const struct quorum *quorum;
  struct text_list super_users;
};

static struct standard_authorizer *standard_of(struct authorizer *interface) {
  return CONTAINER_OF(interface, struct standard_authorizer, interface);
}

static bool is_super_user(const struct standard_authorizer *authorizer, const char *principal) {
  for (size_t i = 0; i < authorizer->super_users.count; i++)
    if (strcmp(authorizer->super_users.items[i], principal) == 0)
      return true;
  return false;
}

/* An image that is still being loaded may lack a denial, or hold a right that is gone. */
static bool can_judge(struct authorizer *interface, const struct request *request) {
  const struct standard_authorizer *authorizer = standard_of(interface);
  return quorum_has_caught_up(authorizer->quorum) || is_super_user(authorizer, request->principal);
}

/* NULL if it is allowed. */
static const char *objection(const struct standard_authorizer *authorizer,
                             const struct request *request, struct access access) {
  if (!quorum_has_caught_up(authorizer->quorum))
    return "the ACLs are not loaded yet";
  const struct acl_table *table = &quorum_image(authorizer->quorum)->acls;
  struct acl_question question = {request->principal, request->client_host, access.operation,
                                  access.type};
  /* Only wildcards bear on the empty name, so it stands for all that have no ACL of their own. */
  enum acl_verdict verdict = acl_judge(table, &question, access.name ? access.name : "");
  if (verdict == VERDICT_DENIED)
    return "an ACL denies it";
  bool is_allowed = verdict == VERDICT_ALLOWED ||
                    (verdict == VERDICT_NO_ACL && authorizer->config->allow_if_no_acl) ||
                    (!access.name && acl_allows_any(table, &question));
  return is_allowed ? NULL : "no ACL allows it";
}

static void report_denial(struct env *env, const struct request *request, struct access access,
                          const char *cause) {
  char *resource =
      text_format("%s:%s", acl_resource_name(access.type), access.name ? access.name : "(any)");
  char *reason = text_format("%s, for %s from %s: %s", acl_operation_name(access.operation),
                             request->api->name, request->client_host, cause);
  env_emit(env, &(struct event){.type = EVENT_ACCESS_DENIED,
                                .from = request->principal,
                                .to = resource,
                                .reason = reason});
  free(reason);
  free(resource);
}

/* Kept apart, as brokers are mostly super users and ask at every fetch. */
__attribute__((noinline)) static bool acls_allow(const struct standard_authorizer *authorizer,
                                                 const struct request *request,
                                                 const struct access *access) {
  const char *cause = objection(authorizer, request, *access);
  if (cause && !access->is_quiet)
    report_denial(authorizer->env, request, *access, cause);
  return !cause;
}

static bool allows(struct authorizer *interface, const struct request *request,
                   struct access access) {
  const struct standard_authorizer *authorizer = standard_of(interface);
  return is_super_user(authorizer, request->principal) || acls_allow(authorizer, request, &access);
}

error_code authorizer_check_config(const struct broker_config *config, struct error *error) {
  const char *name = config->authorizer_class_name;
  if (*name && !text_equal(name, STANDARD_AUTHORIZER))
    return error_set(error, ERR_INVALID_CONFIG,
                     "authorizer.class.name must be empty or " STANDARD_AUTHORIZER ", not '%s'",
                     name);
  error_code code = ERR_NONE;
  struct text_list users = text_split(config->super_users, ';');
  for (size_t i = 0; i < users.count && !code; i++)
    if (!strchr(users.items[i], ':'))
      code =
          error_set(error, ERR_INVALID_CONFIG,
                    "super.users takes principals such as User:admin, with ';' between, not '%s'",
                    users.items[i]);
  text_list_free(&users);
  return code;
}

struct authorizer *authorizer_new(struct env *env, const struct broker_config *config,
                                  const struct quorum *quorum) {
  if (!*config->authorizer_class_name)
    return NULL;
  struct standard_authorizer *authorizer = NEW(struct standard_authorizer);
  *authorizer = (struct standard_authorizer){
      {allows, can_judge}, env, config, quorum, text_split(config->super_users, ';')};
  return &authorizer->interface;
}

void authorizer_free(struct authorizer *authorizer) {
  if (!authorizer)
    return;
  text_list_free(&standard_of(authorizer)->super_users);
  free(standard_of(authorizer));
}
