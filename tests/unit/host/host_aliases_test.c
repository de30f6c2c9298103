#include "tests/unit/test.h"

#include "broker/host/host_aliases.h"

static void a_name_leads_to_its_address_and_others_stay(void **state) {
  struct properties aliases = {0};
  assert_int_equal(host_aliases_parse(&aliases, "A-1=127.1.0.1, six=::1", NULL), ERR_NONE);
  assert_string_equal(host_aliases_apply(&aliases, "A-1"), "127.1.0.1");
  assert_string_equal(host_aliases_apply(&aliases, "six"), "::1");
  assert_string_equal(host_aliases_apply(&aliases, "A-10"), "A-10");
  properties_free(&aliases);
}

static void a_star_keeps_other_names_from_being_looked_up(void **state) {
  struct properties aliases = {0};
  assert_int_equal(host_aliases_parse(&aliases, "*=,A-1=127.1.0.1", NULL), ERR_NONE);
  assert_null(host_aliases_apply(&aliases, "A-10"));
  assert_null(host_aliases_apply(&aliases, "*"));
  assert_string_equal(host_aliases_apply(&aliases, "A-1"), "127.1.0.1");
  assert_string_equal(host_aliases_apply(&aliases, "127.0.0.1"), "127.0.0.1");
  properties_free(&aliases);
}

static void only_addresses_are_taken(void **state) {
  static const char *const WRONG[] = {"A-1", "A-1=", "A-1=name", "=127.0.0.1", "*=127.0.0.1"};
  for (size_t i = 0; i < COUNT_OF(WRONG); i++) {
    struct properties aliases = {0};
    assert_int_equal(host_aliases_parse(&aliases, WRONG[i], NULL), ERR_INVALID_CONFIG);
    properties_free(&aliases);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_name_leads_to_its_address_and_others_stay),
      cmocka_unit_test(a_star_keeps_other_names_from_being_looked_up),
      cmocka_unit_test(only_addresses_are_taken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
