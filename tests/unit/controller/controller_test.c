#include "broker/wire/messages/controller.h"

#include "sim/world/network.h"
#include "tests/unit/controller/metadata_cluster.h"
#include "tests/unit/test.h"

/* Three brokers and one dedicated controller, with a topic "t" on brokers 1, 2 and 3. */
static int set_up(void **state) {
  struct metadata_cluster *cluster = *state =
      metadata_cluster_start((struct metadata_cluster_spec){.seed = 1, 3, 1});
  struct create_topics_request_assignment assignment = {0, (int32_t[]){1, 2, 3}, 3};
  struct create_topics_request_topic topic = {"t", -1, -1, &assignment, .assignments_count = 1};
  return metadata_cluster_create(cluster, topic)->error_code;
}

static int tear_down(void **state) {
  struct metadata_cluster *cluster = *state;
  assert_string_equal(cluster->problem, "");
  metadata_cluster_free(cluster);
  return 0;
}

static struct sim_node *broker(const struct metadata_cluster *cluster, int32_t id) {
  return sim_cluster_node(cluster->cluster, id);
}

static const struct image *image_of(const struct metadata_cluster *cluster) {
  return metadata_node_image(metadata_cluster_leader(cluster));
}

static struct image_partition partition_of(const struct metadata_cluster *cluster) {
  return image_topic(image_of(cluster), "t")->partitions[0];
}

static const void *ask_broker(struct metadata_cluster *cluster, const struct wire_api *api,
                              const void *request) {
  const void *response =
      metadata_cluster_ask(cluster, broker(cluster, 1), SIM_BROKER_PORT, api, request);
  assert_non_null(response);
  return response;
}

static const void *ask_controller(struct metadata_cluster *cluster, const struct wire_api *api,
                                  const void *request) {
  const void *response = metadata_cluster_ask(cluster, metadata_cluster_leader(cluster),
                                              SIM_CONTROLLER_PORT, api, request);
  assert_non_null(response);
  return response;
}

static void restart_cleanly(struct metadata_cluster *cluster, int32_t id) {
  sim_node_shut_down(broker(cluster, id));
  sim_node_start(broker(cluster, id));
  assert_true(metadata_cluster_settle(cluster, 2 * SECOND_US));
}

/* ---- Topics ---- */

static void bad_topics_get_kafkas_codes(void **state) {
  struct create_topics_request_config unknown = {"no.such.key", "1"}, null = {"retention.ms", NULL};
  struct create_topics_request_assignment gap = {1, (int32_t[]){1}, 1},
                                          twice = {0, (int32_t[]){1, 1}, 2},
                                          stranger = {0, (int32_t[]){9}, 1}, empty = {0};
  const struct {
    struct create_topics_request_topic topic;
    error_code code;
  } cases[] = {
      {{"t", 1, .replication_factor = 1}, ERR_TOPIC_ALREADY_EXISTS},
      {{"a.b", 1, .replication_factor = 1}, ERR_NONE},
      {{"a_b", 1, .replication_factor = 1}, ERR_INVALID_TOPIC_EXCEPTION},
      {{"__cluster.metadata", 1, .replication_factor = 1}, ERR_INVALID_TOPIC_EXCEPTION},
      {{"../x", 1, .replication_factor = 1}, ERR_INVALID_TOPIC_EXCEPTION},
      {{METADATA_TOPIC, 1, .replication_factor = 1}, ERR_INVALID_REQUEST},
      {{"x", 0, .replication_factor = 1}, ERR_INVALID_PARTITIONS},
      {{"x", INT32_MAX, .replication_factor = 1}, ERR_POLICY_VIOLATION},
      {{"x", 1, .replication_factor = 0}, ERR_INVALID_REPLICATION_FACTOR},
      {{"x", 1, .replication_factor = 4}, ERR_INVALID_REPLICATION_FACTOR},
      {{"x", 1, 1, .configs = &unknown, 1}, ERR_INVALID_CONFIG},
      {{"x", 1, 1, .configs = &null, 1}, ERR_INVALID_CONFIG},
      {{"x", 1, -1, &stranger, .assignments_count = 1}, ERR_INVALID_REQUEST},
      {{"x", -1, -1, &gap, .assignments_count = 1}, ERR_INVALID_REPLICA_ASSIGNMENT},
      {{"x", -1, -1, &twice, .assignments_count = 1}, ERR_INVALID_REPLICA_ASSIGNMENT},
      {{"x", -1, -1, &stranger, .assignments_count = 1}, ERR_INVALID_REPLICA_ASSIGNMENT},
      {{"x", -1, -1, &empty, .assignments_count = 1}, ERR_INVALID_REPLICA_ASSIGNMENT},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const struct create_topics_response_topic *result =
        metadata_cluster_create(*state, cases[i].topic);
    assert_int_equal(result->error_code, cases[i].code);
    assert_int_equal(result->error_message != NULL, cases[i].code != ERR_NONE);
  }
  assert_int_equal(HASH_COUNT(image_of(*state)->topics), 2);
}

static void validating_creates_nothing_and_a_repeated_name_is_refused(void **state) {
  struct create_topics_request_topic topics[] = {{"x", 1, .replication_factor = 1},
                                                 {"y", 4, .replication_factor = 2},
                                                 {"x", 1, .replication_factor = 1}};
  const struct create_topics_response *response = ask_broker(
      *state, &create_topics_api, &(struct create_topics_request){topics, 3, 5000, true});
  assert_int_equal(response->topics[0].error_code, ERR_INVALID_REQUEST);
  assert_int_equal(response->topics[1].error_code, ERR_NONE);
  assert_int_equal(response->topics[1].num_partitions, 4);
  assert_true(response->topics[1].configs_count > 30);
  assert_null(image_topic(image_of(*state), "y"));
}

/* Broker 3 can fetch a third of it within the quorum's request timeout. */
static void a_large_request_reaches_a_broker_on_a_slow_link(void **state) {
  enum { TOPIC_COUNT = 200, VALUE_BYTES = 30000 };
  struct metadata_cluster *cluster = *state;
  char *replicas = ARENA_NEW(&cluster->arena, char, VALUE_BYTES);
  for (size_t i = 0; i < VALUE_BYTES - 1; i++)
    replicas[i] = "0:1,"[i % 4];
  struct create_topics_request_config config = {"leader.replication.throttled.replicas", replicas};
  struct create_topics_request_topic *topics =
      WIRE_NEW(&cluster->arena, create_topics_request_topic, TOPIC_COUNT);
  for (int i = 0; i < TOPIC_COUNT; i++)
    topics[i] = (struct create_topics_request_topic){arena_format(&cluster->arena, "large-%d", i),
                                                     1, 1, .configs = &config, 1};
  sim_node_move(broker(cluster, 3), "far");
  network_set_link(cluster->world, cluster->cluster->name, "far",
                   (struct link_settings){.latency_us = 100, .bytes_per_second = 1000000});
  restart_cleanly(cluster, 3);
  ask_broker(cluster, &create_topics_api,
             &(struct create_topics_request){topics, TOPIC_COUNT, 5000, false});
  assert_true(metadata_cluster_settle(cluster, 60 * SECOND_US));
  assert_int_equal(HASH_COUNT(metadata_node_image(broker(cluster, 3))->topics), TOPIC_COUNT + 1);
}

static error_code grow(struct metadata_cluster *cluster, const char *name, int32_t count) {
  struct create_partitions_request_topic topic = {name, count, NULL, WIRE_NULL};
  const struct create_partitions_response *response = ask_broker(
      cluster, &create_partitions_api, &(struct create_partitions_request){&topic, 1, 5000, false});
  return response->results[0].error_code;
}

static error_code delete_topic(struct metadata_cluster *cluster, const char *name, struct uuid id) {
  struct delete_topics_request_topic topic = {name, id};
  const struct delete_topics_response *response = ask_broker(
      cluster, &delete_topics_api, &(struct delete_topics_request){&topic, 1, .timeout_ms = 5000});
  return response->responses[0].error_code;
}

static void the_answering_broker_knows_of_growth_and_deletion(void **state) {
  const struct image *image = metadata_node_image(broker(*state, 1));
  assert_int_equal(grow(*state, "t", 1), ERR_INVALID_PARTITIONS);
  assert_int_equal(grow(*state, "x", 2), ERR_UNKNOWN_TOPIC_OR_PARTITION);
  assert_int_equal(grow(*state, "t", 3), ERR_NONE);
  assert_int_equal(image_partition(image_topic(image, "t"), 2)->isr.count, 3);
  struct uuid id = image_topic(image, "t")->id, none = {{0}};
  assert_int_equal(delete_topic(*state, "t", id), ERR_INVALID_REQUEST);
  assert_int_equal(delete_topic(*state, NULL, id), ERR_NONE);
  assert_null(image_topic(image, "t"));
  assert_int_equal(delete_topic(*state, NULL, id), ERR_UNKNOWN_TOPIC_ID);
  assert_int_equal(delete_topic(*state, "t", none), ERR_UNKNOWN_TOPIC_OR_PARTITION);
}

static void without_a_controller_a_request_times_out(void **state) {
  sim_node_crash(metadata_cluster_leader(*state));
  assert_int_equal(grow(*state, "t", 2), ERR_REQUEST_TIMED_OUT);
}

/* ---- Partitions ---- */

/* From broker 1, for the ISR {1, 2}. */
static error_code propose(struct metadata_cluster *cluster, int32_t leader_epoch,
                          int32_t partition_epoch, int64_t epoch_of_2) {
  struct alter_partition_request_isr_member isr[] = {{1, -1}, {2, epoch_of_2}};
  struct alter_partition_request_partition partition = {
      .leader_epoch = leader_epoch,
      .new_isr_with_epochs = isr,
      .new_isr_with_epochs_count = 2,
      .partition_epoch = partition_epoch,
  };
  struct alter_partition_request_topic topic = {image_topic(image_of(cluster), "t")->id, &partition,
                                                1};
  const struct alter_partition_response *response = ask_controller(
      cluster, &alter_partition_api,
      &(struct alter_partition_request){1, metadata_node_epoch(broker(cluster, 1)), &topic, 1});
  return response->topics[0].partitions[0].error_code;
}

static void an_isr_change_needs_every_epoch_right(void **state) {
  int64_t old_epoch = metadata_node_epoch(broker(*state, 2));
  restart_cleanly(*state, 2);
  int64_t epoch = metadata_node_epoch(broker(*state, 2));
  assert_int_equal(partition_of(*state).isr.count, 2);
  assert_int_equal(propose(*state, -1, 1, epoch), ERR_FENCED_LEADER_EPOCH);
  assert_int_equal(propose(*state, 0, 0, epoch), ERR_INVALID_UPDATE_VERSION);
  assert_int_equal(propose(*state, 0, 1, old_epoch), ERR_INELIGIBLE_REPLICA);
  assert_int_equal(propose(*state, 0, 1, epoch), ERR_NONE);
  assert_int_equal(propose(*state, 0, 2, epoch), ERR_NONE);
  assert_int_equal(partition_of(*state).partition_epoch, 3);
  assert_int_equal(partition_of(*state).leader_epoch, 0);
}

static error_code elect(struct metadata_cluster *cluster, int8_t type) {
  struct elect_leaders_request_topic topic = {"t", (int32_t[]){0}, 1};
  const struct elect_leaders_response *response = ask_broker(
      cluster, &elect_leaders_api, &(struct elect_leaders_request){type, &topic, 1, 5000});
  return response->replica_election_results[0].partition_result[0].error_code;
}

static void an_operator_can_elect_a_replica_that_is_not_eligible(void **state) {
  struct metadata_cluster *cluster = *state;
  assert_int_equal(elect(cluster, 0), ERR_ELECTION_NOT_NEEDED);
  restart_cleanly(cluster, 1);
  assert_int_equal(partition_of(cluster).leader, 2);
  assert_int_equal(elect(cluster, 0), ERR_PREFERRED_LEADER_NOT_AVAILABLE);
  sim_node_crash(broker(cluster, 2));
  sim_node_crash(broker(cluster, 3));
  world_run_for(cluster->world, 10 * SECOND_US);
  struct image_partition leaderless = partition_of(cluster);
  assert_int_equal(leaderless.leader, NO_NODE);
  assert_true(leaderless.leader_since_epoch < leaderless.leader_epoch);
  assert_int_equal(elect(cluster, 2), ERR_INVALID_REQUEST);
  assert_int_equal(elect(cluster, 1), ERR_NONE);
  assert_int_equal(partition_of(cluster).leader, 1);
  assert_int_equal(partition_of(cluster).leader_since_epoch, leaderless.leader_epoch + 1);
}

/* ---- Brokers ---- */

static void a_crashed_broker_waits_out_its_session(void **state) {
  sim_node_crash(broker(*state, 2));
  sim_node_start(broker(*state, 2));
  assert_false(metadata_cluster_settle(*state, 6 * SECOND_US));
  assert_int_equal(metadata_node_epoch(broker(*state, 2)), NO_BROKER_EPOCH);
  assert_true(metadata_cluster_settle(*state, 5 * SECOND_US));
}

/* As if another process registered as broker 2 while that was cut off. */
static int64_t register_stranger(struct metadata_cluster *cluster, bool unfenced) {
  struct sim_node *node = broker(cluster, 2);
  struct network_block *block = network_block(
      cluster->world, &(struct block_spec){.from = {&node, 1}, .to_all_others = true});
  struct broker_registration_request request = {
      2, image_of(cluster)->cluster_id, {{1}}, .previous_broker_epoch = -1};
  const struct broker_registration_response *response =
      ask_controller(cluster, &broker_registration_api, &request);
  assert_int_equal(response->error_code, ERR_DUPLICATE_BROKER_REGISTRATION);
  world_run_for(cluster->world, 10 * SECOND_US);
  response = ask_controller(cluster, &broker_registration_api, &request);
  assert_int_equal(response->error_code, ERR_NONE);
  int64_t epoch = response->broker_epoch;
  ask_controller(cluster, &broker_heartbeat_api,
                 &(struct broker_heartbeat_request){2, epoch, epoch, .want_fence = !unfenced});
  network_unblock(cluster->world, block);
  return epoch;
}

static void a_broker_outlives_a_dead_process_that_took_its_id(void **state) {
  int64_t strangers_epoch = register_stranger(*state, false);
  assert_true(metadata_cluster_settle(*state, 20 * SECOND_US));
  assert_true(metadata_node_epoch(broker(*state, 2)) > strangers_epoch);
}

static void a_broker_yields_to_a_live_process_that_took_its_id(void **state) {
  struct metadata_cluster *cluster = *state;
  register_stranger(cluster, true);
  world_run_for(cluster->world, 3 * SECOND_US);
  assert_string_equal(cluster->problem, "A-2: another process is running as broker 2");
  cluster->problem[0] = '\0';
}

static const struct init_producer_id_response *init_producer(struct metadata_cluster *cluster) {
  return ask_broker(cluster, &init_producer_id_api, &init_producer_id_request_default);
}

static void producer_ids_are_never_given_twice(void **state) {
  int64_t first = init_producer(*state)->producer_id;
  assert_true(first > INT32_MAX);
  assert_int_equal(init_producer(*state)->producer_id, first + 1);
  restart_cleanly(*state, 1);
  assert_int_equal(init_producer(*state)->producer_id, first + 1000);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(bad_topics_get_kafkas_codes),
      TEST(validating_creates_nothing_and_a_repeated_name_is_refused),
      TEST(a_large_request_reaches_a_broker_on_a_slow_link),
      TEST(the_answering_broker_knows_of_growth_and_deletion),
      TEST(without_a_controller_a_request_times_out),
      TEST(an_isr_change_needs_every_epoch_right),
      TEST(an_operator_can_elect_a_replica_that_is_not_eligible),
      TEST(a_crashed_broker_waits_out_its_session),
      TEST(a_broker_outlives_a_dead_process_that_took_its_id),
      TEST(a_broker_yields_to_a_live_process_that_took_its_id),
      TEST(producer_ids_are_never_given_twice),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
