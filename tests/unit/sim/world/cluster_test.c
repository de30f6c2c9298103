#include "sim/world/trace.h"
#include "sim/world/view.h"
#include "tests/unit/test.h"

static struct world *world;

static int set_up(void **state) {
  world = world_create(&(struct world_options){.seed = 1});
  return 0;
}

static int tear_down(void **state) {
  world_free(world);
  return 0;
}

static struct sim_cluster *create(struct sim_cluster_spec spec) {
  struct sim_cluster *cluster = sim_cluster_create(world, &spec, NULL);
  assert_non_null(cluster);
  return cluster;
}

static const char *setting(const struct sim_cluster *cluster, int32_t id, const char *key) {
  return properties_get(&sim_cluster_node(cluster, id)->properties, key);
}

static void the_first_three_brokers_are_the_controllers(void **state) {
  char *racks[] = {"r1", "r2"};
  struct sim_cluster *a =
      create((struct sim_cluster_spec){.name = "A", .brokers = 4, .racks = {racks, 2}});
  assert_string_equal(a->bootstrap, "A-1:9092,A-2:9092,A-3:9092,A-4:9092");
  assert_string_equal(setting(a, 4, "controller.quorum.voters"),
                      "1@A-1:9093,2@A-2:9093,3@A-3:9093");
  assert_string_equal(setting(a, 3, "process.roles"), "broker,controller");
  assert_string_equal(setting(a, 4, "process.roles"), "broker");
  assert_string_equal(setting(a, 3, "broker.rack"), "r1");
  assert_string_equal(setting(a, 1, "default.replication.factor"), "3");
  assert_string_equal(setting(a, 1, "min.insync.replicas"), "2");
  assert_int_equal(a->controllers.count, 3);
  assert_ptr_equal(world_find_cluster(world, "A"), a);
}

static void controllers_can_be_dedicated_and_defaults_overridden(void **state) {
  struct properties config = {0};
  properties_set(&config, "offsets.topic.num.partitions", "7");
  struct sim_cluster *a = create(
      (struct sim_cluster_spec){.name = "A", .brokers = 2, .controllers = 1, .config = &config});
  assert_string_equal(setting(a, 1, "process.roles"), "broker");
  assert_string_equal(setting(a, 1001, "listeners"), "CONTROLLER://A-1001:9093");
  assert_string_equal(setting(a, 1, "min.insync.replicas"), "1");
  assert_string_equal(setting(a, 1, "offsets.topic.replication.factor"), "2");
  assert_string_equal(setting(a, 1, "offsets.topic.num.partitions"), "7");
  properties_free(&config);
}

static void expect_refusal(struct sim_cluster_spec spec, const char *key, const char *cause) {
  struct properties config = {0};
  if (key)
    properties_set(&config, key, "many");
  spec.config = &config;
  struct error error;
  assert_null(sim_cluster_create(world, &spec, &error));
  assert_non_null(strstr(error.message, cause));
  properties_free(&config);
}

static void a_wrong_spec_is_refused_with_its_cause(void **state) {
  create((struct sim_cluster_spec){.name = "A", .brokers = 1});
  sim_node_create(world, &(struct sim_node_spec){.name = "C-1"});
  struct sim_cluster_spec good = {.name = "B", .brokers = 1};
  expect_refusal((struct sim_cluster_spec){.name = "A", .brokers = 1}, NULL, "cluster named 'A'");
  expect_refusal((struct sim_cluster_spec){.name = "C", .brokers = 1}, NULL, "node named 'C-1'");
  expect_refusal((struct sim_cluster_spec){.name = "../x", .brokers = 1}, NULL, "not '../x'");
  expect_refusal((struct sim_cluster_spec){.name = "B"}, NULL, "brokers, not 0");
  expect_refusal((struct sim_cluster_spec){.name = "B", .brokers = 1, .controllers = 10}, NULL,
                 "controllers, not 10");
  expect_refusal(good, "num.partitions", "num.partitions");
  expect_refusal(good, "listeners", "listeners cannot be configured");
  assert_int_equal(world_nodes(world).count, 2);
}

static void emit(const struct sim_cluster *cluster, int32_t id, enum event_type type,
                 struct event event) {
  static const struct uuid TOPIC_ID = {{1}};
  event.type = type;
  event.topic = "t";
  event.topic_id = &TOPIC_ID;
  env_emit(sim_cluster_node(cluster, id)->env, &event);
}

static void the_view_follows_the_highest_epoch(void **state) {
  struct sim_cluster *a = create((struct sim_cluster_spec){.name = "A", .brokers = 3});
  struct node_list all = {3, {1, 2, 3}};
  struct node_list two = {2, {2, 3}};
  struct event created = {.leader = 1, .replicas = &all, .isr = &all};
  emit(a, 1, EVENT_LEADER_ELECTED, created);
  emit(a, 1, EVENT_HIGH_WATERMARK, (struct event){.offset = 5});
  emit(a, 3, EVENT_REPLICA_ROLE, (struct event){.leader = 2, .epoch = 1, .isr = &two});
  emit(a, 1, EVENT_HIGH_WATERMARK, (struct event){.offset = 9});
  emit(a, 1, EVENT_LEADER_ELECTED, created);
  const struct partition_view *partition = view_partition(a, "t", 0);
  assert_int_equal(partition->leader, 2);
  assert_int_equal(partition->high_watermark, 5);
  assert_true(node_list_same(&partition->isr, &two));
  assert_true(node_list_same(&partition->replicas, &all));
  assert_null(view_partition(a, "t", 1));

  emit(a, 1, EVENT_TOPIC_DELETED, (struct event){0});
  emit(a, 2, EVENT_REPLICA_ROLE, (struct event){.leader = 2, .epoch = 1, .isr = &two});
  assert_null(view_next_topic(a, NULL));
  emit(a, 1, EVENT_TOPIC_CREATED, (struct event){0});
  emit(a, 1, EVENT_LEADER_ELECTED, created);
  assert_int_equal(view_partition(a, "t", 0)->leader, 1);
}

static void a_role_ends_with_its_process(void **state) {
  struct sim_cluster *a = create((struct sim_cluster_spec){.name = "A", .brokers = 3});
  struct sim_node *node = sim_cluster_node(a, 2);
  emit(a, 2, EVENT_CONTROLLER_ACTIVE, (struct event){.epoch = 4});
  emit(a, 1, EVENT_CONTROLLER_ACTIVE, (struct event){.epoch = 3});
  emit(a, 2, EVENT_BROKER_READY, (struct event){.broker = 2});
  assert_ptr_equal(view_controller(a), node);
  assert_true(view_is_ready(node));
  sim_node_crash(node);
  sim_node_start(node);
  assert_null(view_controller(a));
  assert_false(view_is_ready(node));
  emit(a, 1, EVENT_BROKER_FENCED, (struct event){.broker = 2});
  assert_true(view_is_fenced(node));
}

static void the_trace_keeps_copies_in_order(void **state) {
  struct trace *trace = trace_start(world);
  struct sim_cluster *a = create((struct sim_cluster_spec){.name = "A", .brokers = 1});
  world_run_for(world, 7);
  trace_phase(trace, "phase");
  emit(a, 1, EVENT_HIGH_WATERMARK, (struct event){0});
  char reason[] = "reason";
  emit(a, 1, EVENT_WARNING, (struct event){.reason = reason});
  reason[0] = 's';
  assert_int_equal(trace_count(trace), 3);
  assert_int_equal(trace_entry(trace, 0)->change, NODE_STARTED);
  assert_string_equal(trace_entry(trace, 1)->text, "phase");
  assert_string_equal(trace_entry(trace, 2)->event->reason, "reason");
  assert_int_equal(trace_entry(trace, 2)->time_us, 7);
  trace_free(trace);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(the_first_three_brokers_are_the_controllers),
      TEST(controllers_can_be_dedicated_and_defaults_overridden),
      TEST(a_wrong_spec_is_refused_with_its_cause),
      TEST(the_view_follows_the_highest_epoch),
      TEST(a_role_ends_with_its_process),
      TEST(the_trace_keeps_copies_in_order),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
