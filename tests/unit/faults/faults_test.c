#include "faults/faults.h"

#include "tests/unit/sim/world/peers.h"
#include "tests/unit/test.h"

static struct world *world;
static struct faults *faults;
static struct sim_cluster *a, *b;

/* Two clusters of bare nodes. `skipped` is an id, or 0. */
static void begin(uint64_t seed, uint32_t skipped) {
  world = world_create(&(struct world_options){.seed = seed});
  faults = faults_create(world, &skipped, 1);
  a = sim_cluster_create(world, &(struct sim_cluster_spec){.name = "A", .brokers = 3}, NULL);
  b = sim_cluster_create(world, &(struct sim_cluster_spec){.name = "B", .brokers = 3}, NULL);
}

static void end(void) {
  faults_free(faults);
  world_free(world);
}

static struct sim_nodes just(const struct sim_cluster *cluster, int32_t id) {
  return (struct sim_nodes){&cluster->nodes.items[id - 1], 1};
}

static enum sim_node_state state_of(const struct sim_cluster *cluster, int32_t id) {
  return sim_cluster_node(cluster, id)->state;
}

static void every_kind_is_found_by_its_name(void **state) {
  enum fault_kind found;
  for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
    assert_true(fault_kind_named(fault_info(kind)->name, &found));
    assert_int_equal(found, kind);
  }
  assert_false(fault_kind_named("meteor", &found));
}

static void a_node_starts_when_no_fault_holds_it(void **state) {
  begin(1, 0);
  fault_heal_after(fault_power_loss(faults, just(a, 1)), 10 * SECOND_US);
  fault_heal_after(fault_crash(faults, a->nodes), SECOND_US);
  assert_string_equal(faults_report(faults, 1)->description, "crash A-2, A-3");
  world_run_for(world, 5 * SECOND_US);
  assert_int_equal(state_of(a, 1), NODE_OFF);
  assert_int_equal(state_of(a, 2), NODE_UP);
  world_run(world);
  assert_int_equal(state_of(a, 1), NODE_UP);
  assert_int_equal(faults_report(faults, 0)->healed_us, 10 * SECOND_US);
  end();
}

static void note_time(void *context) {
  *(int64_t *)context = world_now_us(world);
}

static void a_paused_process_runs_its_timers_once_every_pause_is_over(void **state) {
  begin(1, 0);
  int64_t fired_us = -1;
  struct env_timer timer = env_timer_of(note_time, &fired_us);
  env_timer_start(sim_cluster_node(a, 1)->env, &timer, 100);
  fault_heal_after(fault_pause(faults, just(a, 1)), SECOND_US);
  fault_heal_after(fault_pause(faults, a->nodes), 2 * SECOND_US);
  world_run_for(world, 5 * SECOND_US);
  assert_int_equal(fired_us, 2 * SECOND_US);

  fault_pause(faults, just(a, 1));
  fault_restart(faults, just(a, 1));
  env_timer_start(sim_cluster_node(a, 1)->env, &timer, 1000);
  world_run_for(world, 5 * SECOND_US);
  assert_int_equal(fired_us, 6 * SECOND_US);
  end();
}

static void a_restart_ends_the_faults_that_it_empties(void **state) {
  begin(1, 0);
  fault_shutdown(faults, a->nodes);
  assert_string_equal(faults_report(faults, 0)->description, "shutdown A");
  fault_restart(faults, just(a, 1));
  assert_int_equal(state_of(a, 1), NODE_UP);
  assert_int_equal(faults_report(faults, 0)->healed_us, -1);
  fault_restart(faults, a->nodes);
  assert_int_equal(faults_report(faults, 0)->healed_us, 0);
  assert_int_equal(sim_cluster_node(a, 1)->starts, 3);
  assert_int_equal(sim_cluster_node(a, 2)->starts, 2);
  end();
}

static void healing_does_not_start_a_client_that_had_stopped(void **state) {
  begin(1, 0);
  struct sim_node *client = start_bare_node(world, "client", "A");
  sim_node_shut_down(client);
  fault_heal(fault_crash(faults, (struct sim_nodes){&client, 1}));
  assert_int_equal(client->state, NODE_DOWN);
  assert_int_equal(faults_count(faults), 0);
  end();
}

static void exchange(struct peer *client, struct peer *server, const char *server_has_heard,
                     const char *client_has_heard) {
  peer_say(client, "c");
  peer_say(server, "s");
  world_run_for(world, SECOND_US);
  assert_string_equal(peer_heard(server), server_has_heard);
  assert_string_equal(peer_heard(client), client_has_heard);
}

static void network_faults_stall_until_the_last_is_healed(void **state) {
  begin(1, 0);
  struct peer client, server;
  peers_join(&client, sim_cluster_node(a, 1), &server, sim_cluster_node(b, 1));
  fault_isolate(faults, world_nodes(world));
  fault_partition(faults, just(a, 2), b->nodes, false);
  exchange(&client, &server, "c", "s");
  struct fault *one_way = fault_partition(faults, a->nodes, b->nodes, true);
  assert_string_equal(faults_report(faults, 2)->description, "partition A one way to B");
  exchange(&client, &server, "c", "ss");
  fault_isolate(faults, just(b, 1));
  fault_heal(one_way);
  exchange(&client, &server, "c", "ss");
  faults_heal_all(faults);
  exchange(&client, &server, "cccc", "ssss");
  peer_close(&client);
  peer_close(&server);
  end();
}

/* ---- Chaos ---- */

static void count_success(void *context, const struct error *error) {
  assert_null(error);
  ++*(int *)context;
}

static void run_chaos(struct chaos_spec spec) {
  int completions = 0;
  spec.duration_us = 90 * SECOND_US;
  assert_non_null(
      fault_chaos(faults, &spec, (struct fault_completion){count_success, &completions}, NULL));
  world_run_for(world, spec.duration_us - 1);
  assert_int_equal(completions, 0);
  assert_int_equal(world_run(world), WORLD_IDLE);
  assert_int_equal(completions, 1);
  assert_int_equal(world_now_us(world), spec.duration_us);
}

static void chaos_is_dense_and_varied_and_leaves_all_healed(void **state) {
  unsigned kinds = 0;
  bool overlaps = false;
  bool cuts_clusters_apart = false;
  for (uint64_t seed = 0; seed < 200; seed++) {
    begin(seed, 0);
    run_chaos((struct chaos_spec){.intensity = 1});
    assert_true(faults_count(faults) >= 8);
    for (size_t i = 0; i < faults_count(faults); i++) {
      const struct fault_report *fault = faults_report(faults, i);
      assert_true(fault->healed_us >= fault->injected_us);
      kinds |= 1U << fault->kind;
      overlaps |= i > 0 && faults_report(faults, i - 1)->healed_us > fault->injected_us;
      cuts_clusters_apart |= text_equal(fault->description, "partition A from B");
    }
    for (size_t i = 0; i < world_nodes(world).count; i++)
      assert_int_equal(world_nodes(world).items[i]->state, NODE_UP);
    end();
  }
  assert_int_equal(kinds, 1 << FAULT_CRASH | 1 << FAULT_POWER_LOSS | 1 << FAULT_PARTITION |
                              1 << FAULT_ISOLATE | 1 << FAULT_SHUTDOWN);
  assert_true(overlaps && cuts_clusters_apart);
}

static void chaos_keeps_to_its_targets_and_kinds(void **state) {
  begin(1, 0);
  fault_power_loss(faults, just(a, 3));
  run_chaos((struct chaos_spec){.targets = a->nodes,
                                .only = 1 << FAULT_CRASH | 1 << FAULT_ISOLATE,
                                .except = 1 << FAULT_ISOLATE,
                                .intensity = 10});
  assert_true(faults_count(faults) > 5);
  for (size_t i = 1; i < faults_count(faults); i++) {
    assert_int_equal(faults_report(faults, i)->kind, FAULT_CRASH);
    assert_ptr_equal(faults_report(faults, i)->nodes.items[0]->cluster, a);
  }
  assert_int_equal(state_of(a, 3), NODE_OFF);
  end();
}

/* The schedule of a chaos of partitions, without the fault `unlisted`. */
static char *schedule_of(uint32_t skipped, uint32_t unlisted) {
  begin(9, skipped);
  run_chaos((struct chaos_spec){.only = 1 << FAULT_PARTITION, .intensity = 1});
  struct buffer text = {0};
  for (size_t i = 0; i < faults_count(faults); i++) {
    const struct fault_report *fault = faults_report(faults, i);
    if (fault->id != unlisted)
      buffer_printf(&text, "%u %lld %lld %s\n", fault->id, (long long)fault->injected_us,
                    (long long)fault->healed_us, fault->description);
  }
  end();
  return buffer_text(&text);
}

static void skipping_a_fault_leaves_the_others_alike(void **state) {
  char *whole = schedule_of(0, 0);
  char *expected = schedule_of(0, 3);
  char *actual = schedule_of(3, 0);
  assert_string_equal(actual, expected);
  assert_string_not_equal(actual, whole);
  free(whole);
  free(expected);
  free(actual);
}

static void expect_refusal(struct chaos_spec spec, const char *cause) {
  struct error error;
  assert_null(fault_chaos(faults, &spec, (struct fault_completion){0}, &error));
  assert_non_null(strstr(error.message, cause));
}

static void a_wrong_chaos_is_refused(void **state) {
  begin(1, 0);
  expect_refusal((struct chaos_spec){.intensity = 0}, "intensity");
  expect_refusal((struct chaos_spec){.intensity = 1, .only = 1 << FAULT_RESTART}, "restart");
  expect_refusal((struct chaos_spec){.intensity = 1, .except = ~0U}, "no kind");
  end();
}

static void an_endless_chaos_ends_when_all_is_healed(void **state) {
  begin(1, 0);
  fault_chaos(faults, &(struct chaos_spec){.intensity = 1}, (struct fault_completion){0}, NULL);
  world_run_for(world, 600 * SECOND_US);
  assert_true(faults_count(faults) > 60);
  faults_heal_all(faults);
  assert_int_equal(world_step(world), WORLD_IDLE);
  end();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_kind_is_found_by_its_name),
      cmocka_unit_test(a_node_starts_when_no_fault_holds_it),
      cmocka_unit_test(a_paused_process_runs_its_timers_once_every_pause_is_over),
      cmocka_unit_test(a_restart_ends_the_faults_that_it_empties),
      cmocka_unit_test(healing_does_not_start_a_client_that_had_stopped),
      cmocka_unit_test(network_faults_stall_until_the_last_is_healed),
      cmocka_unit_test(chaos_is_dense_and_varied_and_leaves_all_healed),
      cmocka_unit_test(chaos_keeps_to_its_targets_and_kinds),
      cmocka_unit_test(skipping_a_fault_leaves_the_others_alike),
      cmocka_unit_test(a_wrong_chaos_is_refused),
      cmocka_unit_test(an_endless_chaos_ends_when_all_is_healed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
