/* The cluster's ACLs, indexed by resource and then by principal. A zeroed table is empty. */
#pragma once

#include "broker/base/acl_types.h"
#include "broker/base/containers.h"
#include "broker/base/error.h"
#include "broker/base/memory.h"

struct acl; /* in wire/messages/access.h */

struct acl_rule {
  char *host;
  enum acl_operation operation;
  enum acl_permission permission;
};

/* The rules for one principal on one pattern. It has at least one. */
struct acl_holder {
  char *principal;
  VECTOR(struct acl_rule) rules;
  UT_hash_handle hh;
};

/* A name or prefix that has ACLs. */
struct acl_target {
  char *name;
  struct acl_holder *holders;
  UT_hash_handle hh;
};

struct acl_prefix_length {
  size_t length;
  size_t count;
};

struct acl_table {
  struct acl_target *literals[ACL_RESOURCE_COUNT];
  struct acl_target *prefixes[ACL_RESOURCE_COUNT];
  VECTOR(struct acl_prefix_length) prefix_lengths; /* so that only these need to be looked up */
  size_t count;
};

void acl_table_free(struct acl_table *table);

/* ERR_INVALID_REQUEST unless it is an ACL that can be stored. The calls below need one that is. */
error_code acl_check(const struct acl *acl, struct error *error);

bool acl_table_has(const struct acl_table *table, const struct acl *acl);

/* Each does nothing if that has been done. */
void acl_table_add(struct acl_table *table, const struct acl *acl);
void acl_table_remove(struct acl_table *table, const struct acl *acl);

/* NULL if there is none. */
const struct acl_target *acl_target_find(const struct acl_target *targets, const char *name,
                                         size_t length);
const struct acl_holder *acl_holder_find(const struct acl_target *target, const char *principal);

/* ERR_INVALID_REQUEST if the filter has a number that means nothing. */
error_code acl_filter_check(const struct acl *filter, struct error *error);

/* The ACL is borrowed for the call, and its strings until the table changes. */
typedef void (*acl_visitor)(void *context, const struct acl *acl);

/* Visits those that match the filter, or all if it is NULL. Those of one pattern come together. */
void acl_table_visit(const struct acl_table *table, const struct acl *filter, acl_visitor visit,
                     void *context);

/* Kafka's spellings, such as "TransactionalId" and "DescribeConfigs". */
const char *acl_resource_name(enum acl_resource type);
const char *acl_operation_name(enum acl_operation operation);
