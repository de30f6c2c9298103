#include "tests/unit/group/group_bench.h"
#include "tests/unit/test.h"

enum { OUTSIDER = -1 };

static const struct offset_fetch_response *fetch_named(struct group_line *line, int16_t version) {
  int32_t indexes[] = {0, 1};
  struct offset_fetch_request_topic topic = {"t", indexes, 2};
  struct offset_fetch_request request = {.group_id = "g", .topics = &topic, .topics_count = 1};
  return group_line_ask(line, &offset_fetch_api, version, &request);
}

static int64_t committed(struct group_line *line) {
  const struct offset_fetch_response *response = fetch_named(line, 7);
  assert_int_equal(response->error_code, ERR_NONE);
  return response->topics[0].partitions[0].committed_offset;
}

static void every_version_commits_and_fetches(void **state) {
  struct group_line *line = group_line_open(*state);
  for (int16_t commit_version = 2; commit_version <= 9; commit_version++) {
    group_line_send_commit(line, commit_version, "", OUTSIDER, commit_version);
    assert_int_equal(group_line_await_commit(line), ERR_NONE);
    for (int16_t version = 1; version <= 7; version++) {
      const struct offset_fetch_response_partition *found =
          fetch_named(line, version)->topics[0].partitions;
      assert_int_equal(found[0].committed_offset, commit_version);
      assert_int_equal(found[0].committed_leader_epoch,
                       commit_version >= 6 && version >= 5 ? 0 : -1);
      assert_true(bytes_equal(found[0].metadata, bytes_of_text("note")));
      assert_int_equal(found[1].committed_offset, -1);
    }
  }
}

static void several_groups_are_fetched_with_all_their_topics(void **state) {
  struct group_line *line = group_line_open(*state);
  assert_int_equal(group_line_commit(line, "", OUTSIDER, 7), ERR_NONE);
  struct offset_fetch_request_group groups[] = {{"g", .topics_count = WIRE_NULL},
                                                {"unknown", .topics_count = WIRE_NULL}};
  const struct offset_fetch_response *response = group_line_ask(
      line, &offset_fetch_api, 9, &(struct offset_fetch_request){.groups = groups, 2});
  assert_int_equal(response->groups[0].topics_count, 1);
  assert_int_equal(response->groups[0].topics[0].partitions_count, 1);
  assert_int_equal(response->groups[0].topics[0].partitions[0].committed_offset, 7);
  assert_int_equal(response->groups[1].error_code, ERR_NONE);
  assert_int_equal(response->groups[1].topics_count, 0);
}

static void bad_partitions_are_refused_one_by_one(void **state) {
  struct group_line *line = group_line_open(*state);
  static const uint8_t long_note[4097];
  struct offset_commit_request_partition partitions[] = {
      {0, 5, -1, {0}}, {1, 5, -1, {long_note, sizeof long_note}}, {2, 5, -1, {0}}};
  struct offset_commit_request_topic topic = {"t", .partitions = partitions, 3};
  struct offset_commit_request request = {"g", OUTSIDER, .topics = &topic, 1};
  const struct offset_commit_response *response =
      group_line_ask(line, &offset_commit_api, 9, &request);
  assert_int_equal(response->topics[0].partitions[0].error_code, ERR_NONE);
  assert_int_equal(response->topics[0].partitions[1].error_code, ERR_OFFSET_METADATA_TOO_LARGE);
  assert_int_equal(response->topics[0].partitions[2].error_code, ERR_UNKNOWN_TOPIC_OR_PARTITION);
  assert_int_equal(committed(line), 5);
}

static void a_member_of_an_unknown_group_cannot_commit(void **state) {
  struct group_line *line = group_line_open(*state);
  assert_int_equal(group_line_commit(line, "ghost", 3, 1), ERR_GROUP_ID_NOT_FOUND);
  group_line_send_commit(line, 8, "ghost", 3, 1);
  assert_int_equal(group_line_await_commit(line), ERR_ILLEGAL_GENERATION);
}

static struct sim_node *other_broker(const struct group_bench *bench, int32_t steps) {
  return sim_cluster_node(bench->cluster, (group_bench_coordinator(bench)->id + steps - 1) % 3 + 1);
}

static void another_broker_says_that_it_is_not_the_coordinator(void **state) {
  struct group_line *line = group_line_to(*state, other_broker(*state, 1));
  assert_int_equal(group_line_commit(line, "", OUTSIDER, 1), ERR_NOT_COORDINATOR);
  assert_int_equal(fetch_named(line, 2)->error_code, ERR_NOT_COORDINATOR);
  assert_int_equal(fetch_named(line, 1)->topics[0].partitions[1].error_code, ERR_NOT_COORDINATOR);
}

static void offsets_outlast_their_coordinator(void **state) {
  assert_int_equal(group_line_commit(group_line_open(*state), "", OUTSIDER, 11), ERR_NONE);
  struct sim_node *first = group_bench_coordinator(*state);
  sim_node_cut_power(first);
  group_bench_sleep(*state, 15);
  assert_ptr_not_equal(group_bench_coordinator(*state), first);
  assert_int_equal(committed(group_line_open(*state)), 11);
}

static void an_unreplicated_commit_is_neither_acknowledged_nor_shown(void **state) {
  struct group_line *writer = group_line_open(*state);
  struct group_line *reader = group_line_open(*state);
  assert_int_equal(group_line_commit(writer, "", OUTSIDER, 1), ERR_NONE);
  sim_node_cut_power(other_broker(*state, 1));
  sim_node_cut_power(other_broker(*state, 2));
  group_line_send_commit(writer, 9, "", OUTSIDER, 2);
  group_bench_sleep(*state, 1);
  const struct offset_fetch_response *response = fetch_named(reader, 1);
  assert_int_equal(response->topics[0].partitions[0].error_code, ERR_COORDINATOR_NOT_AVAILABLE);
  assert_int_equal(response->topics[0].partitions[0].committed_offset, -1);
  assert_int_equal(group_line_await_commit(writer), ERR_COORDINATOR_NOT_AVAILABLE);
}

static void offsets_of_a_deleted_topic_do_not_come_back(void **state) {
  struct group_line *line = group_line_open(*state);
  assert_int_equal(group_line_commit(line, "", OUTSIDER, 11), ERR_NONE);
  group_bench_delete_topic(*state);
  assert_int_equal(committed(line), -1);
  group_bench_create_topic(*state);
  assert_int_equal(committed(line), -1);
  sim_node_crash(group_bench_coordinator(*state));
  group_bench_sleep(*state, 15);
  assert_int_equal(committed(group_line_open(*state)), -1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      BENCH_TEST(every_version_commits_and_fetches),
      BENCH_TEST(several_groups_are_fetched_with_all_their_topics),
      BENCH_TEST(bad_partitions_are_refused_one_by_one),
      BENCH_TEST(a_member_of_an_unknown_group_cannot_commit),
      BENCH_TEST(another_broker_says_that_it_is_not_the_coordinator),
      BENCH_TEST(offsets_outlast_their_coordinator),
      BENCH_TEST(an_unreplicated_commit_is_neither_acknowledged_nor_shown),
      BENCH_TEST(offsets_of_a_deleted_topic_do_not_come_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
