#include "broker/metadata/acls.h"

#include "broker/base/text.h"
#include "broker/wire/messages/access.h"

const char *acl_resource_name(enum acl_resource type) {
  static const char *const NAMES[ACL_RESOURCE_COUNT] = {
      "Unknown",         "Any",  "Topic",        "Group", "Cluster", "TransactionalId",
      "DelegationToken", "User", "ClusterMirror"};
  return NAMES[type];
}

const char *acl_operation_name(enum acl_operation operation) {
  static const char *const NAMES[ACL_OPERATION_COUNT] = {"Unknown",
                                                         "Any",
                                                         "All",
                                                         "Read",
                                                         "Write",
                                                         "Create",
                                                         "Delete",
                                                         "Alter",
                                                         "Describe",
                                                         "ClusterAction",
                                                         "DescribeConfigs",
                                                         "AlterConfigs",
                                                         "IdempotentWrite",
                                                         "CreateTokens",
                                                         "DescribeTokens",
                                                         "TwoPhaseCommit"};
  return NAMES[operation];
}

/* ---- Checks ---- */

/* Each of the numbers must be at least that of `least`, and known. */
static error_code check_numbers(const struct acl *acl, struct acl least, struct error *error) {
  if (acl->resource_type < least.resource_type || acl->resource_type >= ACL_RESOURCE_COUNT)
    return error_set(error, ERR_INVALID_REQUEST, "Invalid resource type %d.", acl->resource_type);
  if (acl->pattern_type < least.pattern_type || acl->pattern_type >= ACL_PATTERN_COUNT)
    return error_set(error, ERR_INVALID_REQUEST, "Invalid pattern type %d.", acl->pattern_type);
  if (acl->operation < least.operation || acl->operation >= ACL_OPERATION_COUNT)
    return error_set(error, ERR_INVALID_REQUEST, "Invalid operation %d.", acl->operation);
  if (acl->permission_type < least.permission_type || acl->permission_type >= ACL_PERMISSION_COUNT)
    return error_set(error, ERR_INVALID_REQUEST, "Invalid permission type %d.",
                     acl->permission_type);
  return ERR_NONE;
}

error_code acl_check(const struct acl *acl, struct error *error) {
  struct acl least = {.resource_type = ACL_TOPIC,
                      .pattern_type = ACL_LITERAL,
                      .operation = ACL_ALL,
                      .permission_type = ACL_DENY};
  if (check_numbers(acl, least, error))
    return ERR_INVALID_REQUEST;
  if (!acl->resource_name || !*acl->resource_name || !acl->principal || !acl->host)
    return error_set(error, ERR_INVALID_REQUEST,
                     "An ACL needs a resource name, a principal and a host.");
  if (acl->resource_type == ACL_CLUSTER && !text_equal(acl->resource_name, ACL_CLUSTER_NAME))
    return error_set(error, ERR_INVALID_REQUEST,
                     "The cluster's resource name is " ACL_CLUSTER_NAME ", not '%s'.",
                     acl->resource_name);
  if (!strchr(acl->principal, ':'))
    return error_set(error, ERR_INVALID_REQUEST,
                     "A principal is a type and a name, as in User:alice, not '%s'.",
                     acl->principal);
  return ERR_NONE;
}

error_code acl_filter_check(const struct acl *filter, struct error *error) {
  struct acl least = {.resource_type = ACL_RESOURCE_ANY,
                      .pattern_type = ACL_PATTERN_ANY,
                      .operation = ACL_OPERATION_ANY,
                      .permission_type = ACL_PERMISSION_ANY};
  return check_numbers(filter, least, error);
}

/* ---- Finding ---- */

const struct acl_target *acl_target_find(const struct acl_target *targets, const char *name,
                                         size_t length) {
  struct acl_target *target;
  HASH_FIND(hh, targets, name, length, target);
  return target;
}

const struct acl_holder *acl_holder_find(const struct acl_target *target, const char *principal) {
  struct acl_holder *holder;
  HASH_FIND_STR(target->holders, principal, holder);
  return holder;
}

/* Where an ACL is. Each part is NULL if it does not exist. */
struct place {
  struct acl_target **targets;
  struct acl_target *target;
  struct acl_holder *holder;
  struct acl_rule *rule;
};

static struct place place_of(struct acl_table *table, const struct acl *acl) {
  struct place place = {.targets = acl->pattern_type == ACL_LITERAL
                                       ? &table->literals[acl->resource_type]
                                       : &table->prefixes[acl->resource_type]};
  place.target = (struct acl_target *)acl_target_find(*place.targets, acl->resource_name,
                                                      strlen(acl->resource_name));
  if (place.target)
    place.holder = (struct acl_holder *)acl_holder_find(place.target, acl->principal);
  for (size_t i = 0; place.holder && !place.rule && i < place.holder->rules.count; i++) {
    struct acl_rule *rule = &place.holder->rules.items[i];
    if ((int8_t)rule->operation == acl->operation &&
        (int8_t)rule->permission == acl->permission_type && text_equal(rule->host, acl->host))
      place.rule = rule;
  }
  return place;
}

bool acl_table_has(const struct acl_table *table, const struct acl *acl) {
  return place_of((struct acl_table *)table, acl).rule != NULL;
}

/* ---- Changing ---- */

static struct acl_prefix_length *prefix_length_of(struct acl_table *table, const char *prefix) {
  size_t length = strlen(prefix);
  for (size_t i = 0; i < table->prefix_lengths.count; i++)
    if (table->prefix_lengths.items[i].length == length)
      return &table->prefix_lengths.items[i];
  struct acl_prefix_length *added = VECTOR_PUSH(&table->prefix_lengths);
  *added = (struct acl_prefix_length){length, 0};
  return added;
}

void acl_table_add(struct acl_table *table, const struct acl *acl) {
  struct place place = place_of(table, acl);
  if (place.rule)
    return;
  if (!place.target) {
    place.target = NEW(struct acl_target);
    place.target->name = text_copy(acl->resource_name);
    HASH_ADD_KEYPTR(hh, *place.targets, place.target->name, strlen(place.target->name),
                    place.target);
    if (acl->pattern_type == ACL_PREFIXED)
      prefix_length_of(table, acl->resource_name)->count++;
  }
  if (!place.holder) {
    place.holder = NEW(struct acl_holder);
    place.holder->principal = text_copy(acl->principal);
    HASH_ADD_KEYPTR(hh, place.target->holders, place.holder->principal, strlen(acl->principal),
                    place.holder);
  }
  *VECTOR_PUSH(&place.holder->rules) =
      (struct acl_rule){text_copy(acl->host), (enum acl_operation)acl->operation,
                        (enum acl_permission)acl->permission_type};
  table->count++;
}

static void free_holder(struct acl_holder *holder) {
  for (size_t i = 0; i < holder->rules.count; i++)
    free(holder->rules.items[i].host);
  free(holder->rules.items);
  free(holder->principal);
  free(holder);
}

static void free_target(struct acl_target *target) {
  HASH_RELEASE(struct acl_holder, target->holders, free_holder);
  free(target->name);
  free(target);
}

static void forget_prefix(struct acl_table *table, const char *prefix) {
  struct acl_prefix_length *length = prefix_length_of(table, prefix);
  if (--length->count == 0)
    *length = table->prefix_lengths.items[--table->prefix_lengths.count];
}

void acl_table_remove(struct acl_table *table, const struct acl *acl) {
  struct place place = place_of(table, acl);
  if (!place.rule)
    return;
  table->count--;
  free(place.rule->host);
  *place.rule = place.holder->rules.items[--place.holder->rules.count];
  if (place.holder->rules.count > 0)
    return;
  HASH_DEL(place.target->holders, place.holder);
  free_holder(place.holder);
  if (place.target->holders)
    return;
  if (acl->pattern_type == ACL_PREFIXED)
    forget_prefix(table, place.target->name);
  HASH_DEL(*place.targets, place.target);
  free_target(place.target);
}

void acl_table_free(struct acl_table *table) {
  for (size_t type = 0; type < ACL_RESOURCE_COUNT; type++) {
    HASH_RELEASE(struct acl_target, table->literals[type], free_target);
    HASH_RELEASE(struct acl_target, table->prefixes[type], free_target);
  }
  free(table->prefix_lengths.items);
  *table = (struct acl_table){0};
}

/* ---- Filters ---- */

static bool matches_resource(const struct acl *filter, const struct acl *acl) {
  if (filter->resource_type != ACL_RESOURCE_ANY && filter->resource_type != acl->resource_type)
    return false;
  if (filter->pattern_type >= ACL_LITERAL && filter->pattern_type != acl->pattern_type)
    return false;
  if (!filter->resource_name || text_equal(filter->resource_name, acl->resource_name))
    return true;
  if (filter->pattern_type != ACL_MATCH)
    return false;
  return acl->pattern_type == ACL_LITERAL
             ? text_equal(acl->resource_name, "*")
             : text_starts_with(filter->resource_name, acl->resource_name);
}

static bool matches_rule(const struct acl *filter, const struct acl *acl) {
  return (!filter->principal || text_equal(filter->principal, acl->principal)) &&
         (!filter->host || text_equal(filter->host, acl->host)) &&
         (filter->operation == ACL_OPERATION_ANY || filter->operation == acl->operation) &&
         (filter->permission_type == ACL_PERMISSION_ANY ||
          filter->permission_type == acl->permission_type);
}

struct visit {
  const struct acl *filter;
  acl_visitor visit;
  void *context;
};

/* `acl` comes with its resource type and pattern type. */
static void visit_targets(const struct acl_target *targets, struct acl acl, struct visit visit) {
  HASH_EACH (const struct acl_target, target, targets) {
    acl.resource_name = target->name;
    if (visit.filter && !matches_resource(visit.filter, &acl))
      continue;
    HASH_EACH (const struct acl_holder, holder, target->holders) {
      acl.principal = holder->principal;
      for (size_t i = 0; i < holder->rules.count; i++) {
        acl.host = holder->rules.items[i].host;
        acl.operation = (int8_t)holder->rules.items[i].operation;
        acl.permission_type = (int8_t)holder->rules.items[i].permission;
        if (!visit.filter || matches_rule(visit.filter, &acl))
          visit.visit(visit.context, &acl);
      }
    }
  }
}

void acl_table_visit(const struct acl_table *table, const struct acl *filter, acl_visitor visit,
                     void *context) {
  struct visit how = {filter, visit, context};
  for (int type = ACL_TOPIC; type < ACL_RESOURCE_COUNT; type++) {
    visit_targets(table->literals[type],
                  (struct acl){.resource_type = (int8_t)type, .pattern_type = ACL_LITERAL}, how);
    visit_targets(table->prefixes[type],
                  (struct acl){.resource_type = (int8_t)type, .pattern_type = ACL_PREFIXED}, how);
  }
}
