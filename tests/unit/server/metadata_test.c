#include "tests/unit/test.h"

#include "sim/world/view.h"
#include "tests/unit/group/group_bench.h"

static void a_topic_that_is_named_again_is_described_once(void **state) {
  struct group_bench *bench = *state;
  struct metadata_request_topic topics[] = {{.name = "t"},
                                            {.name = "t"},
                                            {.name = "missing"},
                                            {.topic_id = view_topic(bench->cluster, "t")->id}};
  struct metadata_request request = {.topics = topics, .topics_count = COUNT_OF(topics)};
  const struct metadata_response *response =
      group_line_ask(group_line_open(bench), &metadata_api, 12, &request);
  assert_int_equal(response->topics_count, 2);
  assert_int_equal(response->topics[0].partitions_count, 2);
  assert_string_equal(response->topics[1].name, "missing");
  assert_int_equal(response->topics[1].error_code, ERR_UNKNOWN_TOPIC_OR_PARTITION);
}

int main(void) {
  const struct CMUnitTest tests[] = {BENCH_TEST(a_topic_that_is_named_again_is_described_once)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
