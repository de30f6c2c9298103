/* What no well-behaved client sends, or would take too long to reach: late markers, an admin's
 * abort, spent epochs. */
#include "broker/metadata/topic_name.h"
#include "broker/wire/batch_builder.h"
#include "broker/wire/messages/records.h"
#include "broker/wire/messages/transactions.h"
#include "sim/world/view.h"
#include "tests/unit/group/group_bench.h"
#include "tests/unit/test.h"

enum { LAST_EPOCH = INT16_MAX - 1, OLDER_END = 4, NEWER_END = 5, KEY_TYPE_TRANSACTION = 1 };
enum { OLDER_PRODUCE = 11, NEWER_PRODUCE = 12 };

/* The producer of the transactional id "x", which writes to one partition of "t". */
struct producer {
  struct group_bench *bench;
  struct group_line *coordinator;
  struct group_line *leader;
  struct sim_node *coordinator_node;
  int32_t partition; /* one that the coordinator does not lead */
  int64_t id;
  int16_t epoch;
  int32_t sequence;
};

static error_code init(struct producer *producer) {
  struct init_producer_id_request request = {"x", 60000, producer->id, producer->epoch};
  const struct init_producer_id_response *response =
      group_line_ask(producer->coordinator, &init_producer_id_api, 5, &request);
  if (response->error_code == ERR_NONE) {
    producer->id = response->producer_id;
    producer->epoch = response->producer_epoch;
    producer->sequence = 0;
  }
  return response->error_code;
}

static struct producer start(struct group_bench *bench) {
  struct producer producer = {.bench = bench, .id = -1, .epoch = -1};
  producer.leader = group_line_open(bench);
  struct find_coordinator_request request = {.key = "x", .key_type = KEY_TYPE_TRANSACTION};
  group_line_ask(producer.leader, &find_coordinator_api, 3, &request);
  group_bench_sleep(bench, 3);
  const struct find_coordinator_response *found =
      group_line_ask(producer.leader, &find_coordinator_api, 3, &request);
  assert_int_equal(found->error_code, ERR_NONE);
  producer.coordinator_node = sim_cluster_node(bench->cluster, found->node_id);
  producer.coordinator = group_line_to(bench, producer.coordinator_node);
  producer.partition = view_partition(bench->cluster, "t", 0)->leader == found->node_id;
  int32_t leader = view_partition(bench->cluster, "t", producer.partition)->leader;
  producer.leader = group_line_to(bench, sim_cluster_node(bench->cluster, leader));
  assert_int_equal(init(&producer), ERR_NONE);
  return producer;
}

static const struct produce_response *send_batch(struct producer *producer, int16_t version) {
  struct batch_builder builder = {0};
  batch_builder_begin(&builder, (struct batch_options){.has_producer = true,
                                                       .transactional = true,
                                                       .producer_id = producer->id,
                                                       .producer_epoch = producer->epoch,
                                                       .base_sequence = producer->sequence++});
  batch_builder_add(&builder, env_wall_ms(producer->bench->env), (struct bytes){0},
                    bytes_of_text("value"));
  struct produce_request_partition partition = {
      .index = producer->partition,
      .records.bytes = batch_bytes(batch_builder_finish(&builder, NULL))};
  struct produce_request_topic topic = {"t", .partition_data = &partition, 1};
  const struct produce_response *response = group_line_ask(
      producer->leader, &produce_api, version, &(struct produce_request){"x", -1, 5000, &topic, 1});
  batch_builder_free(&builder);
  return response;
}

static error_code produce_in(struct producer *producer, int16_t version) {
  return send_batch(producer, version)->responses[0].partition_responses[0].error_code;
}

static error_code produce(struct producer *producer) {
  return produce_in(producer, NEWER_PRODUCE);
}

/* Returns once the markers are written. */
static error_code end(struct producer *producer, int16_t version, bool commit) {
  struct end_txn_request request = {"x", producer->id, producer->epoch, commit};
  const struct end_txn_response *response =
      group_line_ask(producer->coordinator, &end_txn_api, version, &request);
  if (response->producer_id >= 0) {
    producer->id = response->producer_id;
    producer->epoch = response->producer_epoch;
    producer->sequence = 0;
  }
  group_bench_sleep(producer->bench, 1);
  return response->error_code;
}

static struct describe_producers_response_producer describe(const struct producer *producer) {
  struct describe_producers_request_topic topic = {"t", &(int32_t){producer->partition}, 1};
  const struct describe_producers_response *response =
      group_line_ask(producer->leader, &describe_producers_api, 0,
                     &(struct describe_producers_request){&topic, 1});
  assert_int_equal(response->topics[0].partitions[0].active_producers_count, 1);
  return response->topics[0].partitions[0].active_producers[0];
}

static error_code mark(const struct producer *producer,
                       struct write_txn_markers_request_marker marker) {
  struct write_txn_markers_request_topic topic = {"t", &(int32_t){producer->partition}, 1};
  marker.producer_id = producer->id;
  marker.producer_epoch = producer->epoch;
  marker.topics = &topic;
  marker.topics_count = 1;
  const struct write_txn_markers_response *response = group_line_ask(
      producer->leader, &write_txn_markers_api, 2, &(struct write_txn_markers_request){&marker, 1});
  return response->markers[0].topics[0].partitions[0].error_code;
}

/* Ends one transaction and opens the next, and gives an abort marker from the same coordinator. */
static struct write_txn_markers_request_marker open_second(struct producer *producer,
                                                           int16_t version) {
  assert_int_equal(produce(producer), ERR_NONE);
  assert_int_equal(end(producer, version, false), ERR_NONE);
  assert_int_equal(produce(producer), ERR_NONE);
  assert_int_equal(describe(producer).current_txn_start_offset, 2);
  return (struct write_txn_markers_request_marker){.coordinator_epoch =
                                                       describe(producer).coordinator_epoch};
}

static void a_late_marker_of_version_2_spares_the_next_transaction(void **state) {
  struct producer producer = start(*state);
  struct write_txn_markers_request_marker late = open_second(&producer, NEWER_END);
  late.transaction_version = 2;
  assert_int_equal(mark(&producer, late), ERR_INVALID_PRODUCER_EPOCH);
  assert_int_equal(describe(&producer).current_txn_start_offset, 2);
}

static void a_late_marker_of_the_older_flow_spares_the_next_transaction(void **state) {
  struct producer producer = start(*state);
  struct write_txn_markers_request_marker late = open_second(&producer, OLDER_END);
  late.decision = 3; /* after Empty, Ongoing and PrepareAbort */
  assert_int_equal(mark(&producer, late), ERR_NONE);
  assert_int_equal(describe(&producer).current_txn_start_offset, 2);
  assert_int_equal(end(&producer, OLDER_END, true), ERR_NONE);
  assert_int_equal(describe(&producer).current_txn_start_offset, -1);
}

static void an_admin_aborts_unless_a_later_coordinator_has_written(void **state) {
  struct producer producer = start(*state);
  struct write_txn_markers_request_marker abort = open_second(&producer, OLDER_END);
  abort.coordinator_epoch--;
  assert_int_equal(mark(&producer, abort), ERR_TRANSACTION_COORDINATOR_FENCED);
  abort.coordinator_epoch++;
  assert_int_equal(mark(&producer, abort), ERR_NONE);
  assert_int_equal(describe(&producer).current_txn_start_offset, -1);
}

static void a_zombie_cannot_abort_its_successor_by_initialising(void **state) {
  struct producer zombie = start(*state);
  struct producer successor = start(*state);
  assert_int_equal(produce(&successor), ERR_NONE);
  assert_int_equal(init(&zombie), ERR_PRODUCER_FENCED);
  assert_int_equal(end(&successor, NEWER_END, true), ERR_NONE);
}

static void a_second_batch_waits_for_a_first_that_could_not_be_verified(void **state) {
  struct producer producer = start(*state);
  struct add_partitions_to_txn_request request = {
      .transactional_id = "x",
      .producer_id = producer.id,
      .producer_epoch = producer.epoch,
      .topics = &(struct txn_topic){"t", &producer.partition, 1},
      .topics_count = 1};
  group_line_ask(producer.coordinator, &add_partitions_to_txn_api, 3, &request);
  sim_node_crash(producer.coordinator_node);
  assert_int_equal(produce_in(&producer, OLDER_PRODUCE), ERR_NOT_ENOUGH_REPLICAS);
  group_bench_sleep(*state, 15);
  assert_int_equal(produce_in(&producer, OLDER_PRODUCE), ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
  producer.sequence = 0;
  assert_int_equal(produce_in(&producer, OLDER_PRODUCE), ERR_NONE);
  assert_int_equal(produce_in(&producer, OLDER_PRODUCE), ERR_NONE);
}

static void another_broker_names_the_leader(void **state) {
  struct producer producer = start(*state);
  int32_t leader = view_partition(producer.bench->cluster, "t", producer.partition)->leader;
  producer.leader = producer.coordinator;
  const struct produce_response *response = send_batch(&producer, NEWER_PRODUCE);
  const struct produce_response_partition *answer = response->responses[0].partition_responses;
  assert_int_equal(answer->error_code, ERR_NOT_LEADER_OR_FOLLOWER);
  assert_int_equal(answer->current_leader.leader_id, leader);
  assert_int_equal(response->node_endpoints_count, 1);
  assert_string_equal(response->node_endpoints[0].host,
                      sim_cluster_node(producer.bench->cluster, leader)->host);
}

static void spend_epochs(struct producer *producer) {
  while (producer->epoch < LAST_EPOCH)
    assert_int_equal(init(producer), ERR_NONE);
}

/* `before` repeats the call that replaced its id. */
static void expect_rotation(const struct producer *before, const struct producer *after,
                            int64_t old_id) {
  assert_int_not_equal(after->id, old_id);
  assert_int_equal(after->epoch, 0);
  assert_int_equal(before->id, after->id);
  assert_int_equal(before->epoch, 0);
}

static void a_spent_epoch_brings_a_new_producer_id(void **state) {
  struct producer producer = start(*state);
  spend_epochs(&producer);
  struct producer repeater = producer;
  int64_t old_id = producer.id;
  assert_int_equal(produce(&producer), ERR_NONE);
  assert_int_equal(end(&producer, NEWER_END, true), ERR_NONE);
  assert_int_equal(end(&repeater, NEWER_END, true), ERR_NONE);
  expect_rotation(&repeater, &producer, old_id);
  assert_int_equal(describe(&producer).producer_epoch, INT16_MAX);
  assert_int_equal(describe(&producer).current_txn_start_offset, -1);

  spend_epochs(&producer);
  repeater = producer;
  old_id = producer.id;
  assert_int_equal(init(&producer), ERR_NONE);
  assert_int_equal(init(&repeater), ERR_NONE);
  expect_rotation(&repeater, &producer, old_id);
  assert_int_equal(produce(&producer), ERR_NONE);
}

static struct offset_fetch_response_partition fetch_stable(struct group_line *line) {
  struct offset_fetch_request_topic topic = {"t", &(int32_t){0}, 1};
  struct offset_fetch_request request = {
      .group_id = "g", .topics = &topic, .topics_count = 1, .require_stable = true};
  const struct offset_fetch_response *response =
      group_line_ask(line, &offset_fetch_api, 7, &request);
  return response->topics[0].partitions[0];
}

static void deleting_a_group_deletes_its_pending_offsets(void **state) {
  struct producer producer = start(*state);
  struct group_line *line = group_line_open(*state);
  struct txn_offset_commit_request_partition partition = {.committed_offset = 7};
  struct txn_offset_commit_request_topic topic = {"t", &partition, 1};
  struct txn_offset_commit_request request = {
      "x", "g", producer.id, producer.epoch, -1, "", NULL, &topic, 1};
  const struct txn_offset_commit_response *response =
      group_line_ask(line, &txn_offset_commit_api, 5, &request);
  assert_int_equal(response->topics[0].partitions[0].error_code, ERR_NONE);
  assert_int_equal(fetch_stable(line).error_code, ERR_UNSTABLE_OFFSET_COMMIT);

  group_line_ask(line, &delete_groups_api, 2,
                 &(struct delete_groups_request){(const char *[]){"g"}, 1});
  assert_int_equal(fetch_stable(line).error_code, ERR_NONE);
  assert_int_equal(end(&producer, NEWER_END, true), ERR_NONE);
  assert_int_equal(fetch_stable(line).committed_offset, -1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      BENCH_TEST(a_late_marker_of_version_2_spares_the_next_transaction),
      BENCH_TEST(a_late_marker_of_the_older_flow_spares_the_next_transaction),
      BENCH_TEST(an_admin_aborts_unless_a_later_coordinator_has_written),
      BENCH_TEST(a_zombie_cannot_abort_its_successor_by_initialising),
      BENCH_TEST(a_second_batch_waits_for_a_first_that_could_not_be_verified),
      BENCH_TEST(another_broker_names_the_leader),
      BENCH_TEST(a_spent_epoch_brings_a_new_producer_id),
      BENCH_TEST(deleting_a_group_deletes_its_pending_offsets),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
