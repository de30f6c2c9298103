#include "broker/security/acl_rules.h"

#include "broker/base/address.h"
#include "broker/base/text.h"

static bool implies(enum acl_operation granted, enum acl_operation wanted) {
  if (wanted == ACL_DESCRIBE)
    return granted == ACL_READ || granted == ACL_WRITE || granted == ACL_DELETE ||
           granted == ACL_ALTER;
  return wanted == ACL_DESCRIBE_CONFIGS && granted == ACL_ALTER_CONFIGS;
}

/* ACLs written for Kafka have Java's spelling, such as 0:0:0:0:0:0:0:1. */
static bool covers_host(const char *pattern, const char *host) {
  struct ip_text normal;
  return text_equal(pattern, "*") ||
         text_equal(ipv6_normalize(pattern, &normal) ? normal.text : pattern, host);
}

/* A denial covers only the operation that it names. */
static enum acl_verdict judge_rule(const struct acl_rule *rule,
                                   const struct acl_question *question) {
  bool is_named = rule->operation == ACL_ALL || rule->operation == question->operation;
  if (!covers_host(rule->host, question->host))
    return VERDICT_NO_MATCH;
  if (rule->permission == ACL_DENY)
    return is_named ? VERDICT_DENIED : VERDICT_NO_MATCH;
  return is_named || implies(rule->operation, question->operation) ? VERDICT_ALLOWED
                                                                   : VERDICT_NO_MATCH;
}

static enum acl_verdict stronger(enum acl_verdict a, enum acl_verdict b) {
  return a > b ? a : b;
}

static enum acl_verdict judge_holder(const struct acl_holder *holder,
                                     const struct acl_question *question) {
  enum acl_verdict verdict = VERDICT_NO_MATCH;
  for (size_t i = 0; holder && i < holder->rules.count; i++)
    verdict = stronger(verdict, judge_rule(&holder->rules.items[i], question));
  return verdict;
}

static enum acl_verdict judge_target(const struct acl_target *target,
                                     const struct acl_question *question) {
  if (!target)
    return VERDICT_NO_ACL;
  return stronger(judge_holder(acl_holder_find(target, question->principal), question),
                  judge_holder(acl_holder_find(target, "User:*"), question));
}

/* By the ACLs that bear on every name which begins with `prefix`. */
static enum acl_verdict judge_prefix(const struct acl_table *table,
                                     const struct acl_question *question, const char *prefix,
                                     size_t length) {
  const struct acl_target *prefixes = table->prefixes[question->type];
  enum acl_verdict verdict =
      judge_target(acl_target_find(table->literals[question->type], "*", 1), question);
  for (size_t i = 0; prefixes && i < table->prefix_lengths.count; i++) {
    size_t shorter = table->prefix_lengths.items[i].length;
    if (shorter <= length)
      verdict =
          stronger(verdict, judge_target(acl_target_find(prefixes, prefix, shorter), question));
  }
  return verdict;
}

enum acl_verdict acl_judge(const struct acl_table *table, const struct acl_question *question,
                           const char *name) {
  size_t length = strlen(name);
  return stronger(
      judge_target(acl_target_find(table->literals[question->type], name, length), question),
      judge_prefix(table, question, name, length));
}

static bool allows_one_of(const struct acl_table *table, const struct acl_target *targets,
                          const struct acl_question *question) {
  HASH_EACH (const struct acl_target, target, targets)
    if (judge_target(target, question) == VERDICT_ALLOWED &&
        judge_prefix(table, question, target->name, strlen(target->name)) != VERDICT_DENIED)
      return true;
  return false;
}

bool acl_allows_any(const struct acl_table *table, const struct acl_question *question) {
  return allows_one_of(table, table->literals[question->type], question) ||
         allows_one_of(table, table->prefixes[question->type], question);
}
