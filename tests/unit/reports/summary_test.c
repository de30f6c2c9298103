#include "reports/summary.h"

#include "tests/unit/test.h"

/* Adds a run that lost as many records as its seed. It passed unless it has a checker. */
static void add_run(struct summary *summary, int seed, const char *checker, const char *message) {
  json_t *result = json_pack("{s:i, s:s, s:s, s:{s:i}, s:[{s:s?, s:s?}]}", "seed", seed, "verdict",
                             checker ? "fail" : "pass", "digest", "00", "measures", "lost", seed,
                             "violations", "checker", checker, "message", message);
  summary_add_result(summary, 0, result);
  json_decref(result);
}

static struct summary *summary_of_one_scenario(void) {
  struct summary *summary = summary_create();
  summary_add_scenario(summary, "one.lua");
  return summary;
}

static void percentiles_go_by_nearest_rank(void **state) {
  struct summary *summary = summary_of_one_scenario();
  for (int seed = 30; seed > 0; seed--)
    add_run(summary, seed, NULL, NULL);
  summary_finish(summary);
  json_t *json = summary_json(summary);
  const json_t *lost = json_object_get(json_object_get(json, "measures"), "lost");
  assert_int_equal(json_number_at(lost, "p50"), 15);
  assert_int_equal(json_number_at(lost, "p95"), 29);
  assert_int_equal(json_number_at(lost, "max"), 30);
  json_decref(json);
  summary_free(summary);
}

static void failures_group_by_checker_and_place_under_their_lowest_seed(void **state) {
  struct summary *summary = summary_of_one_scenario();
  add_run(summary, 9, "progress", "A-1: is down");
  add_run(summary, 5, "assertion", "log.c:10: failed on A-1");
  add_run(summary, 4, "assertion", "log.c:11: failed on A-1");
  add_run(summary, 3, "assertion", "log.c:10: failed on B-2");
  add_run(summary, 2, "progress", "B-2: lags");
  summary_finish(summary);
  assert_int_equal(summary->failures.count, 3);
  const struct failure_group *first = summary->failures.items[0];
  assert_string_equal(first->name, "progress-seed-2");
  assert_string_equal(first->message, "B-2: lags");
  assert_int_equal(first->count, 2);
  assert_string_equal(summary->failures.items[1]->name, "assertion-seed-3");
  assert_int_equal(summary->failures.items[1]->count, 2);
  summary_free(summary);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(percentiles_go_by_nearest_rank),
      cmocka_unit_test(failures_group_by_checker_and_place_under_their_lowest_seed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
