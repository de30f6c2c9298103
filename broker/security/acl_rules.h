/* What a table of ACLs allows, by the rules of Kafka's StandardAuthorizer. */
#pragma once

#include "broker/metadata/acls.h"

struct acl_question {
  const char *principal;
  const char *host;
  enum acl_operation operation;
  enum acl_resource type;
};

/* In rising precedence. */
enum acl_verdict {
  VERDICT_NO_ACL,   /* no ACL bears on the resource */
  VERDICT_NO_MATCH, /* some do, but none on this question */
  VERDICT_ALLOWED,
  VERDICT_DENIED,
};

/* Takes a few look-ups, and one for each length that a prefix has, however many ACLs there are. */
enum acl_verdict acl_judge(const struct acl_table *table, const struct acl_question *question,
                           const char *name);

/* Whether an ACL allows it on some resource of the type, and no denial covers all of that ACL. */
bool acl_allows_any(const struct acl_table *table, const struct acl_question *question);
