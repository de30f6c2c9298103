/* The indexed table and its rules, against a list that is scanned. */
#include "tests/unit/test.h"

#include <stdio.h>

#include "broker/base/text.h"
#include "broker/metadata/records.h"
#include "broker/security/acl_rules.h"
#include "broker/wire/messages/access.h"

enum { SEEDS = 60, STEPS = 150, MAX_ACLS = STEPS };

static const char *const NAMES[] = {"*", "a", "ab", "abc", "abd", "b", "*a"};
static const char *const PRINCIPALS[] = {"User:*", "User:x", "User:y", "Group:x"};
static const char *const HOSTS[] = {"*", "*", "h1", "h2"};

#define PICK(seed, list) (list)[test_random(seed) % COUNT_OF(list)]

struct model {
  struct acl acls[MAX_ACLS];
  size_t count;
};

static struct acl any_acl(uint64_t *seed) {
  struct acl acl = {.resource_type = (int8_t)test_between(seed, ACL_TOPIC, ACL_GROUP)};
  acl.resource_name = PICK(seed, NAMES);
  acl.pattern_type = (int8_t)test_between(seed, ACL_LITERAL, ACL_PREFIXED);
  acl.principal = PICK(seed, PRINCIPALS);
  acl.host = PICK(seed, HOSTS);
  acl.operation = (int8_t)test_between(seed, ACL_ALL, ACL_ALTER_CONFIGS);
  acl.permission_type = test_random(seed) % 4 == 0 ? ACL_DENY : ACL_ALLOW;
  return acl;
}

static bool bears_on(const struct acl *acl, enum acl_resource type, const char *name) {
  if (acl->resource_type != (int8_t)type)
    return false;
  if (acl->pattern_type == ACL_PREFIXED)
    return text_starts_with(name, acl->resource_name);
  return text_equal(acl->resource_name, name) || text_equal(acl->resource_name, "*");
}

static enum acl_verdict model_judge(const struct model *model, const struct acl_question *question,
                                    const char *name) {
  static const int IMPLYING[ACL_OPERATION_COUNT] = {
      [ACL_DESCRIBE] = 1 << ACL_READ | 1 << ACL_WRITE | 1 << ACL_DELETE | 1 << ACL_ALTER,
      [ACL_DESCRIBE_CONFIGS] = 1 << ACL_ALTER_CONFIGS};
  int denying = 1 << ACL_ALL | 1 << question->operation;
  int allowing = denying | IMPLYING[question->operation];
  enum acl_verdict verdict = VERDICT_NO_ACL;
  for (const struct acl *acl = model->acls; acl < model->acls + model->count; acl++) {
    if (!bears_on(acl, question->type, name))
      continue;
    bool is_about_asker =
        (text_equal(acl->principal, question->principal) || text_equal(acl->principal, "User:*")) &&
        (text_equal(acl->host, question->host) || text_equal(acl->host, "*"));
    if (is_about_asker && acl->permission_type == ACL_DENY && (denying & 1 << acl->operation))
      return VERDICT_DENIED;
    if (is_about_asker && acl->permission_type == ACL_ALLOW && (allowing & 1 << acl->operation))
      verdict = VERDICT_ALLOWED;
    else if (verdict == VERDICT_NO_ACL)
      verdict = VERDICT_NO_MATCH;
  }
  return verdict;
}

/* Each pattern is met by its own name, or by that name with something new at its end. */
static bool model_allows_any(const struct model *model, const struct acl_question *question) {
  bool allows = false;
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
    char longer[8];
    snprintf(longer, sizeof longer, "%s~", NAMES[i]);
    allows |= model_judge(model, question, NAMES[i]) == VERDICT_ALLOWED ||
              model_judge(model, question, longer) == VERDICT_ALLOWED;
  }
  return allows || model_judge(model, question, "~") == VERDICT_ALLOWED;
}

static void change(struct image *image, struct model *model, uint64_t *seed) {
  struct acl_record record = {.acl = any_acl(seed)};
  if (model->count > 0 && test_random(seed) % 5 < 2) {
    struct acl *gone = &model->acls[test_random(seed) % model->count];
    record = (struct acl_record){*gone, .removes = true};
    *gone = model->acls[--model->count];
  } else if (!acl_table_has(&image->acls, &record.acl)) {
    model->acls[model->count++] = record.acl;
  }
  struct buffer value = {0};
  struct arena arena = {0};
  struct metadata_record decoded;
  metadata_record_encode((struct metadata_record){&acl_record_type, &record}, &value);
  assert_int_equal(metadata_record_decode(buffer_bytes(&value), &arena, &decoded, NULL), ERR_NONE);
  assert_int_equal(image_apply(image, decoded, NULL, NULL), ERR_NONE);
  arena_free(&arena);
  buffer_free(&value);
}

static void count_acl(void *count, const struct acl *acl) {
  ++*(size_t *)count;
}

static enum acl_verdict compare(const struct acl_table *table, const struct model *model,
                                uint64_t *seed) {
  struct acl asked = any_acl(seed);
  struct acl_question question = {
      asked.principal, asked.host,
      (enum acl_operation)test_between(seed, ACL_READ, ACL_ALTER_CONFIGS),
      (enum acl_resource)asked.resource_type};
  enum acl_verdict verdict = acl_judge(table, &question, asked.resource_name);
  assert_int_equal(verdict, model_judge(model, &question, asked.resource_name));
  assert_int_equal(acl_allows_any(table, &question) ||
                       acl_judge(table, &question, "") == VERDICT_ALLOWED,
                   model_allows_any(model, &question));
  struct acl filter = {asked.resource_type, asked.resource_name, ACL_MATCH,
                       .operation = ACL_OPERATION_ANY, .permission_type = ACL_PERMISSION_ANY};
  size_t found = 0, expected = 0;
  acl_table_visit(table, &filter, count_acl, &found);
  for (size_t i = 0; i < model->count; i++)
    expected += bears_on(&model->acls[i], question.type, asked.resource_name);
  assert_int_equal(found, expected);
  assert_int_equal(table->count, model->count);
  return verdict;
}

static void the_table_and_its_copy_judge_as_a_scan_does(void **state) {
  int verdict_counts[VERDICT_DENIED + 1] = {0};
  for (uint64_t first = 1; first <= SEEDS; first++) {
    uint64_t seed = first;
    struct image image = {0}, copy = {0};
    struct model model = {0};
    for (int step = 0; step < STEPS; step++) {
      change(&image, &model, &seed);
      verdict_counts[compare(&image.acls, &model, &seed)]++;
    }
    image_copy(&copy, &image);
    for (int step = 0; step < STEPS; step++)
      compare(&copy.acls, &model, &seed);
    image_free(&image);
    image_free(&copy);
  }
  for (size_t i = 0; i < COUNT_OF(verdict_counts); i++)
    assert_true(verdict_counts[i] > 100);
}

static void a_record_with_a_bad_acl_is_refused(void **state) {
  const struct acl *bad[] = {
      &(struct acl){ACL_RESOURCE_COUNT, "t", ACL_LITERAL, "User:x", "*", ACL_READ, ACL_ALLOW},
      &(struct acl){ACL_TOPIC, "", ACL_LITERAL, "User:x", "*", ACL_READ, ACL_ALLOW},
      &(struct acl){ACL_TOPIC, "t", ACL_MATCH, "User:x", "*", ACL_READ, ACL_ALLOW},
      &(struct acl){ACL_TOPIC, "t", ACL_LITERAL, "x", "*", ACL_READ, ACL_ALLOW},
      &(struct acl){ACL_TOPIC, "t", ACL_LITERAL, "User:x", NULL, ACL_READ, ACL_ALLOW},
      &(struct acl){ACL_TOPIC, "t", ACL_LITERAL, "User:x", "*", -1, ACL_ALLOW},
      &(struct acl){ACL_TOPIC, "t", ACL_LITERAL, "User:x", "*", ACL_READ, ACL_PERMISSION_ANY},
      &(struct acl){ACL_CLUSTER, "other", ACL_LITERAL, "User:x", "*", ACL_ALTER, ACL_ALLOW},
  };
  struct image image = {0};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    struct metadata_record record = {&acl_record_type, &(struct acl_record){.acl = *bad[i]}};
    assert_int_equal(image_apply(&image, record, NULL, NULL), ERR_CORRUPT_MESSAGE);
  }
}

static void an_address_matches_in_any_spelling(void **state) {
  static const char *const SPELLINGS[][2] = {{"0:0:0:0:0:0:0:1", "::1"},
                                             {"2001:DB8:0:0:0:0:0:7", "2001:db8::7"},
                                             {"::ffff:192.0.2.7", "192.0.2.7"}};
  for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++) {
    struct image image = {0};
    struct acl_record denial = {
        .acl = {ACL_TOPIC, "t", ACL_LITERAL, "User:x", SPELLINGS[i][0], ACL_READ, ACL_DENY}};
    image_apply(&image, (struct metadata_record){&acl_record_type, &denial}, NULL, NULL);
    struct acl_question question = {"User:x", SPELLINGS[i][1], ACL_READ, ACL_TOPIC};
    assert_int_equal(acl_judge(&image.acls, &question, "t"), VERDICT_DENIED);
    question.host = "::2";
    assert_int_equal(acl_judge(&image.acls, &question, "t"), VERDICT_NO_MATCH);
    image_free(&image);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_table_and_its_copy_judge_as_a_scan_does),
      cmocka_unit_test(an_address_matches_in_any_spelling),
      cmocka_unit_test(a_record_with_a_bad_acl_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
