/* Reading from a follower in the consumer's rack. */
#include "tests/unit/test.h"

#include "broker/wire/batch_builder.h"
#include "broker/wire/messages/records.h"
#include "sim/world/view.h"
#include "tests/unit/group/group_bench.h"

enum { LONG_WAIT_MS = 100000 };

struct replica {
  struct sim_node *node;
  int32_t id;
  const char *rack;
  struct group_line *line;
};

/* Of partition 0 of "t": the leader, or the broker so many after it. */
static struct replica replica_at(struct group_bench *bench, int32_t distance) {
  static const char *const RACKS[] = {"a", "b", "c"};
  int32_t index = (view_partition(bench->cluster, "t", 0)->leader - 1 + distance) % 3;
  struct sim_node *node = sim_cluster_node(bench->cluster, index + 1);
  return (struct replica){node, index + 1, RACKS[index], group_line_to(bench, node)};
}

static void write_one(struct replica leader) {
  struct batch_builder builder = {0};
  batch_builder_begin(&builder, (struct batch_options){0});
  batch_builder_add(&builder, 0, (struct bytes){0}, bytes_of_text("value"));
  uint8_t *batch = batch_builder_finish(&builder, NULL);
  struct produce_request_partition partition = {.records.bytes = {batch, batch_size(batch)}};
  struct produce_request_topic topic = {"t", .partition_data = &partition, 1};
  struct produce_request request = {.acks = 1, 1000, &topic, 1};
  group_line_ask(leader.line, &produce_api, 9, &request);
  batch_builder_free(&builder);
}

static void send_fetch(struct replica from, const char *rack, int64_t offset) {
  struct fetch_request_partition partition = fetch_request_partition_default;
  partition.fetch_offset = offset;
  partition.partition_max_bytes = 1000;
  struct fetch_request request = fetch_request_default;
  request.topics = &(struct fetch_request_topic){"t", .partitions = &partition, 1};
  request.topics_count = request.min_bytes = 1;
  request.max_wait_ms = LONG_WAIT_MS;
  request.rack_id = rack;
  group_line_send(from.line, &fetch_api, 12, &request);
}

static struct fetch_response_partition await_fetch(struct replica from) {
  return *((const struct fetch_response *)group_line_await(from.line))->responses->partitions;
}

static struct fetch_response_partition fetch(struct replica from, const char *rack,
                                             int64_t offset) {
  send_fetch(from, rack, offset);
  return await_fetch(from);
}

static void the_leader_names_the_follower_in_the_rack(void **state) {
  struct replica leader = replica_at(*state, 0), near = replica_at(*state, 1);
  write_one(leader);
  struct fetch_response_partition answer = fetch(leader, near.rack, 0);
  assert_int_equal(answer.preferred_read_replica, near.id);
  assert_int_equal(answer.records.bytes.size, 0);
  const char *served_racks[] = {leader.rack, "elsewhere", ""};
  for (size_t i = 0; i < COUNT_OF(served_racks); i++)
    assert_true(fetch(leader, served_racks[i], 0).records.bytes.size > 0);
  assert_true(fetch(near, near.rack, 0).records.bytes.size > 0);
  assert_int_equal(fetch(near, "", 0).error_code, ERR_NOT_LEADER_OR_FOLLOWER);
  assert_int_equal(fetch(near, near.rack, 2).error_code, ERR_NOT_LEADER_OR_FOLLOWER);
  assert_int_equal(fetch(leader, near.rack, 2).error_code, ERR_OFFSET_OUT_OF_RANGE);
}

static void a_follower_shows_a_record_once_it_is_committed(void **state) {
  struct group_bench *bench = *state;
  struct replica near = replica_at(bench, 1), slow = replica_at(bench, 2);
  sim_node_pause(slow.node);
  write_one(replica_at(bench, 0));
  send_fetch(near, near.rack, 0);
  world_run_for(bench->world, 2100 * MILLISECOND_US);
  assert_null(near.line->response);
  sim_node_resume(slow.node);
  world_run_for(bench->world, 100 * MILLISECOND_US); /* less than a follower's fetch waits */
  assert_non_null(near.line->response);
  assert_true(await_fetch(near).records.bytes.size > 0);
}

static void a_follower_that_falls_behind_sends_its_reader_back(void **state) {
  struct group_bench *bench = *state;
  struct replica leader = replica_at(bench, 0), near = replica_at(bench, 1);
  struct replica_stall stall = {.topic = "t"};
  sim_node_stall(near.node, &stall);
  send_fetch(near, near.rack, 0);
  write_one(leader);
  group_bench_sleep(bench, 60);
  assert_non_null(near.line->response);
  assert_int_equal(await_fetch(near).error_code, ERR_NOT_LEADER_OR_FOLLOWER);
  assert_true(fetch(leader, near.rack, 0).records.bytes.size > 0);
  sim_node_unstall(near.node, &stall);
}

#define RACK_TEST(test)                                                                            \
  cmocka_unit_test_setup_teardown(test, group_bench_setup_with_racks, group_bench_teardown)

int main(void) {
  const struct CMUnitTest tests[] = {
      RACK_TEST(the_leader_names_the_follower_in_the_rack),
      RACK_TEST(a_follower_shows_a_record_once_it_is_committed),
      RACK_TEST(a_follower_that_falls_behind_sends_its_reader_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
