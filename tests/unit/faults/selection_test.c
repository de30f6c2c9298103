#include "faults/selection.h"

#include "tests/unit/test.h"

static void spans_are_kept_in_order_and_joined(void **state) {
  struct fault_selection selection = {0};
  selection_hurry(&selection, (struct hurried_span){5000, 6000});
  selection_hurry(&selection, (struct hurried_span){1000, 2000});
  selection_hurry(&selection, (struct hurried_span){3000, 4000});
  selection_hurry(&selection, (struct hurried_span){3500, 5000});
  const struct hurried_span expected[] = {{1000, 2000}, {3000, 6000}};
  assert_int_equal(selection.hurried.count, 2);
  assert_memory_equal(selection.hurried.items, expected, sizeof expected);
  selection_free(&selection);
}

static void the_two_times_map_onto_each_other(void **state) {
  struct fault_selection selection = {0};
  selection_hurry(&selection, (struct hurried_span){1000, 2000});
  selection_hurry(&selection, (struct hurried_span){3000, 6050});
  assert_int_equal(selection_world_time_us(&selection, 1000), 1000);
  assert_int_equal(selection_world_time_us(&selection, 1500), 1005);
  assert_int_equal(selection_world_time_us(&selection, 2500), 1510);
  assert_int_equal(selection_world_time_us(&selection, 7050), 3040);
  for (int64_t world_us = 0; world_us < 4000; world_us++)
    assert_int_equal(
        selection_world_time_us(&selection, selection_scenario_time_us(&selection, world_us)),
        world_us);
  selection_free(&selection);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(spans_are_kept_in_order_and_joined),
      cmocka_unit_test(the_two_times_map_onto_each_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
