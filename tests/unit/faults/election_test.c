/* The unclean election, on real brokers. */
#include "broker/net/cluster_client.h"
#include "faults/faults.h"
#include "sim/world/view.h"
#include "tests/unit/sim/world/peers.h"
#include "tests/unit/test.h"

#define PATIENCE_US (120 * SECOND_US)

static struct world *world;
static struct faults *faults;
static struct sim_cluster *cluster;

static struct {
  bool is_done;
  struct error error;
  int unclean_elections;
  int controller_changes;
} seen;

static void on_event(void *context, struct sim_node *node, const struct event *event) {
  assert_int_not_equal(event->type, EVENT_FATAL);
  seen.unclean_elections += event->type == EVENT_LEADER_ELECTED && event->unclean;
  seen.controller_changes += event->type == EVENT_CONTROLLER_ACTIVE;
}

static const struct world_observer OBSERVER = {.on_event = on_event};

static void on_done(void *context, const struct error *error) {
  assert_false(seen.is_done);
  seen.is_done = true;
  if (error)
    seen.error = *error;
}

static bool is_done(void *context) {
  return seen.is_done;
}

static const struct partition_view *partition(void) {
  return view_partition(cluster, "t", 0);
}

static bool is_in_sync(void *context) {
  for (size_t i = 0; i < cluster->brokers.count; i++)
    if (!view_is_ready(cluster->brokers.items[i]))
      return false;
  return !context || (partition() && partition()->isr.count == 3);
}

static void ignore_reply(void *context, const struct reply *reply) {
}

static void create_topic(void) {
  struct cluster_client *client =
      cluster_client_new(start_bare_node(world, "admin", "A")->env,
                         &(struct cluster_client_options){.bootstrap_servers = cluster->bootstrap,
                                                          .client_id = "test",
                                                          .request_timeout_ms = 5000});
  struct create_topics_request_topic topic = {
      .name = "t", .num_partitions = 1, .replication_factor = 3};
  struct create_topics_request request = {.topics = &topic, .topics_count = 1, .timeout_ms = 5000};
  cluster_client_send(client, &(struct destination){.kind = TO_ANY_BROKER},
                      &(struct exchange){.api = &create_topics_api,
                                         .request = &request,
                                         .timeout_ms = 30000,
                                         .on_reply = ignore_reply},
                      NULL);
  assert_true(world_await(world, is_in_sync, "t", PATIENCE_US));
  cluster_client_free(client);
}

static void begin(uint64_t seed, int32_t controllers) {
  world = world_create(&(struct world_options){.seed = seed});
  faults = faults_create(world, NULL, 0);
  world_observe(world, &OBSERVER);
  struct sim_cluster_spec spec = {
      .name = "A", .brokers = 3, .controllers = controllers, .program = &sim_server_program};
  cluster = sim_cluster_create(world, &spec, NULL);
  assert_true(world_await(world, is_in_sync, NULL, PATIENCE_US));
  create_topic();
  memset(&seen, 0, sizeof seen);
}

static void end(void) {
  faults_free(faults);
  world_free(world);
}

static struct fault *elect(const char *topic, int32_t to) {
  return fault_unclean_election(faults, &(struct election_spec){cluster, topic, 0, to},
                                (struct fault_completion){.done = on_done}, &seen.error);
}

static void any_replica_is_elected_uncleanly_under_one_controller(void **state) {
  static const int32_t CHOICES[] = {NO_NODE, 1, 2, 3};
  for (uint64_t seed = 0; seed < 2 * COUNT_OF(CHOICES); seed++) {
    begin(seed, (int32_t)(seed / COUNT_OF(CHOICES)));
    int32_t to = CHOICES[seed % COUNT_OF(CHOICES)];
    int32_t old_leader = partition()->leader;
    assert_non_null(elect("t", to));
    assert_true(world_await(world, is_done, NULL, PATIENCE_US));
    assert_string_equal(seen.error.message, "");
    assert_true(to == NO_NODE ? partition()->leader != old_leader : partition()->leader == to);
    assert_int_equal(faults_report(faults, 0)->nodes.items[0]->id, partition()->leader);
    assert_true(world_await(world, is_in_sync, "t", PATIENCE_US));
    assert_int_equal(seen.unclean_elections, 1);
    assert_int_equal(seen.controller_changes, 0);
    end();
  }
}

static void it_gives_up_on_a_replica_that_stays_down(void **state) {
  begin(1, 0);
  struct sim_node *node = sim_cluster_node(cluster, 2);
  struct fault *crash = fault_crash(faults, (struct sim_nodes){&node, 1});
  elect("t", 2);
  assert_true(world_await(world, is_done, NULL, PATIENCE_US));
  assert_string_equal(seen.error.message,
                      "A-2 did not become the leader of t-0: it was not unfenced again");
  fault_heal(crash);
  assert_true(world_await(world, is_in_sync, "t", PATIENCE_US));
  end();
}

static void healing_ends_it_and_lets_the_replica_catch_up(void **state) {
  begin(1, 0);
  elect("t", NO_NODE);
  world_run_for(world, 15 * SECOND_US);
  assert_int_equal(partition()->isr.count, 2);
  faults_heal_all(faults);
  assert_true(world_await(world, is_in_sync, "t", PATIENCE_US));
  assert_non_null(strstr(seen.error.message, "healed first"));
  assert_int_equal(seen.unclean_elections, 0);
  end();
}

static void what_cannot_begin_is_refused(void **state) {
  begin(1, 0);
  assert_null(elect("other", NO_NODE));
  assert_string_equal(seen.error.message, "cluster A has no partition other-0");
  assert_null(elect("t", 4));
  assert_string_equal(seen.error.message, "broker 4 is not a replica of t-0");
  assert_non_null(elect("t", 1));
  assert_null(elect("t", 2));
  assert_int_equal(faults_count(faults), 1);
  end();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_replica_is_elected_uncleanly_under_one_controller),
      cmocka_unit_test(it_gives_up_on_a_replica_that_stays_down),
      cmocka_unit_test(healing_ends_it_and_lets_the_replica_catch_up),
      cmocka_unit_test(what_cannot_begin_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
