/* ssl.principal.mapping.rules: from a certificate's distinguished name to a user's name. The rules
 * are separated by commas, and each is DEFAULT or RULE:PATTERN/REPLACEMENT/[L|U]. */
#pragma once

#include "broker/base/error.h"
#include "broker/base/memory.h"

/* A zeroed list is empty. */
struct principal_rules {
  VECTOR(struct principal_rule) rules;
};

error_code principal_rules_parse(struct principal_rules *rules, const char *text,
                                 struct error *error);
void principal_rules_free(struct principal_rules *rules);

/* The name by the first rule that matches all of it, on the heap; NULL if none does. */
char *principal_rules_apply(const struct principal_rules *rules, const char *distinguished_name);
