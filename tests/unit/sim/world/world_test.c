#include "sim/world/trace.h"
#include "tests/unit/sim/world/peers.h"
#include "tests/unit/test.h"

static struct world *create(uint64_t seed) {
  return world_create(&(struct world_options){.seed = seed});
}

/* A timer that notes when it fired, and may start itself again. */
struct ticker {
  struct world *world;
  struct env_timer timer;
  int64_t period_us; /* negative for once */
  bool is_watch;
  bool stops;
  int count;
  uint64_t event_number;
  uint64_t cause;
};

static void start_ticker(struct ticker *ticker, int64_t delay_us);

static void tick(void *context) {
  struct ticker *ticker = context;
  ticker->count++;
  ticker->event_number = world_event_number(ticker->world);
  ticker->cause = world_event_cause(ticker->world);
  if (ticker->period_us >= 0)
    start_ticker(ticker, ticker->period_us);
  if (ticker->stops)
    world_stop(ticker->world);
}

static void start_ticker(struct ticker *ticker, int64_t delay_us) {
  ticker->timer = env_timer_of(tick, ticker);
  (ticker->is_watch ? world_watch_start : world_timer_start)(ticker->world, &ticker->timer,
                                                             delay_us);
}

static void events_run_by_time_and_then_by_arrival(void **state) {
  struct world *world = create(1);
  struct ticker late = {world, .period_us = -1};
  struct ticker first = late;
  struct ticker second = late;
  start_ticker(&late, 20);
  start_ticker(&first, 10);
  start_ticker(&second, 10);
  assert_int_equal(world_run_until(world, 15), WORLD_RUNNING);
  assert_int_equal(world_now_us(world), 15);
  assert_int_equal(late.count, 0);
  assert_int_equal(world_run(world), WORLD_IDLE);
  assert_int_equal(first.event_number, 1);
  assert_int_equal(second.event_number, 2);
  assert_int_equal(late.event_number, 3);
  world_free(world);
}

static void a_stopped_world_goes_on_and_knows_causes(void **state) {
  struct world *world = create(1);
  struct ticker ticker = {world, .period_us = 5, .stops = true};
  start_ticker(&ticker, 5);
  assert_int_equal(world_run_for(world, 100), WORLD_STOPPED);
  assert_int_equal(world_run(world), WORLD_STOPPED);
  assert_int_equal(world_now_us(world), 10);
  assert_int_equal(ticker.cause, 1);
  world_free(world);
}

static bool has_three_ticks(void *context) {
  return ((struct ticker *)context)->count == 3;
}

static void await_ends_with_its_condition_or_its_time(void **state) {
  struct world *world = create(1);
  struct ticker ticker = {world, .period_us = 10};
  start_ticker(&ticker, 10);
  assert_false(world_await(world, has_three_ticks, &ticker, 25));
  assert_int_equal(world_now_us(world), 25);
  assert_true(world_await(world, has_three_ticks, &ticker, FOREVER_US));
  assert_int_equal(world_now_us(world), 30);
  world_free(world);
}

static void endless_events_at_one_time_are_a_livelock(void **state) {
  struct world *world = create(1);
  struct ticker ticker = {world, .period_us = 0};
  start_ticker(&ticker, 7);
  assert_int_equal(world_run_for(world, SECOND_US), WORLD_LIVELOCK);
  assert_int_equal(world_now_us(world), 7);
  world_free(world);
}

static void count_message(void *context, const struct sim_message *message) {
  ++*(int *)context;
}

static uint64_t digest_of_talk(uint64_t seed, const char *text, bool is_watched) {
  struct world *world = create(seed);
  struct ticker watch = {world, .period_us = 30, .is_watch = true};
  int messages = 0;
  struct world_observer observer = {&messages, .on_message = count_message};
  struct trace *trace = is_watched ? trace_start(world) : NULL;
  if (is_watched) {
    world_observe(world, &observer);
    start_ticker(&watch, 1);
  }
  struct peer client, server;
  peers_join(&client, start_bare_node(world, "a", NULL), &server,
             start_bare_node(world, "b", NULL));
  peer_say(&client, text);
  assert_int_equal(world_run(world), WORLD_IDLE);
  assert_int_equal(watch.count > 0, is_watched);
  assert_int_equal(messages, is_watched);
  uint64_t digest = world_digest(world) ^ world_event_number(world);
  peer_close(&client);
  peer_close(&server);
  trace_free(trace);
  world_free(world);
  return digest;
}

static void the_digest_follows_the_run_and_not_who_watches(void **state) {
  uint64_t digest = digest_of_talk(1, "hello", false);
  assert_int_equal(digest_of_talk(1, "hello", true), digest);
  assert_int_not_equal(digest_of_talk(2, "hello", false), digest);
  assert_int_not_equal(digest_of_talk(1, "hullo", false), digest);
}

static void a_node_draws_alike_whoever_else_exists(void **state) {
  struct world *alone = create(3);
  struct world *crowded = create(3);
  struct env *other = start_bare_node(crowded, "other", NULL)->env;
  uint64_t others_draw = env_random(other);
  uint64_t draw = env_random(start_bare_node(alone, "a", NULL)->env);
  assert_int_equal(env_random(start_bare_node(crowded, "a", NULL)->env), draw);
  assert_int_not_equal(others_draw, draw);
  world_free(alone);
  world_free(crowded);
}

static void each_node_has_its_own_clocks(void **state) {
  struct world *world = create(1);
  struct env *a = start_bare_node(world, "a", NULL)->env;
  struct env *b = start_bare_node(world, "b", NULL)->env;
  int64_t before_ms = env_now_ms(a);
  assert_int_not_equal(env_now_ms(b), before_ms);
  world_run_for(world, 5 * SECOND_US);
  assert_int_equal(env_now_ms(a) - before_ms, 5000);
  assert_in_range(env_wall_ms(b), WORLD_START_WALL_MS + 4900, WORLD_START_WALL_MS + 5100);
  world_free(world);
}

static int64_t hits_of(const struct world *world, const char *name) {
  size_t count;
  struct probe_count *probes = world_probe_counts(world, &count);
  int64_t hits = -1;
  for (size_t i = 0; i < count; i++)
    if (text_equal(probes[i].name, name))
      hits = (int64_t)probes[i].hits;
  free(probes);
  return hits;
}

static void probes_are_counted_by_name_with_zeros(void **state) {
  struct world *world = create(1);
  struct env *env = start_bare_node(world, "a", NULL)->env;
  ENV_PROBE(env, "test-twice");
  ENV_PROBE(env, "test-twice");
  if (world_now_us(world) > 0)
    ENV_PROBE(env, "test-never");
  assert_int_equal(hits_of(world, "test-twice"), 2);
  assert_int_equal(hits_of(world, "test-never"), 0);
  world_free(world);
}

static int perturbations_in_20_runs(bool are_off) {
  int count = 0;
  for (uint64_t seed = 0; seed < 20; seed++) {
    struct world *world =
        world_create(&(struct world_options){.seed = seed, .no_perturbations = are_off});
    struct env *env = start_bare_node(world, "a", NULL)->env;
    for (int i = 0; i < 10000; i++)
      count +=
          ENV_PERTURB_MILDLY(env, "test-mild", 2) + 10000 * ENV_PERTURB(env, "test-unasked", 2);
    world_free(world);
  }
  return count;
}

static void perturbations_are_rare_and_can_be_off(void **state) {
  assert_in_range(perturbations_in_20_runs(false), 1, 1000);
  assert_int_equal(perturbations_in_20_runs(true), 0);
}

static uint64_t taken_of(const struct world *world, const char *name) {
  size_t count;
  struct probe_count *counts = world_perturbation_counts(world, &count);
  uint64_t taken = UINT64_MAX;
  for (size_t i = 0; i < count; i++)
    if (text_equal(counts[i].name, name))
      taken = counts[i].hits;
  free(counts);
  return taken;
}

static int pass_site(struct env *env, int times) {
  int count = 0;
  for (int i = 0; i < times; i++)
    count += ENV_PERTURB(env, "test-site", 4);
  return count;
}

static void an_asked_run_arms_a_site_in_some_seeds_and_within_its_rate(void **state) {
  int armed_runs = 0, most = 0;
  for (uint64_t seed = 0; seed < 100; seed++) {
    struct world *world = create(seed);
    world_perturb(world);
    int count = pass_site(start_bare_node(world, "a", NULL)->env, 1000);
    assert_int_equal(taken_of(world, "test-site"), count);
    armed_runs += count > 0;
    most = max_i32(most, count);
    world_free(world);
  }
  assert_in_range(armed_runs, 15, 50);
  assert_in_range(most, 200, 320);
}

static void a_site_can_be_set_by_name(void **state) {
  struct world *world = create(1);
  struct env *env = start_bare_node(world, "a", NULL)->env;
  assert_false(world_perturb_site(world, "test-no-such-site", 1));
  assert_true(world_perturb_site(world, "test-site", 1));
  assert_int_equal(pass_site(env, 50), 50);
  world_perturb_site(world, NULL, 0);
  assert_int_equal(pass_site(env, 50), 0);
  world_free(world);
}

static void only_the_named_bug_is_planted(void **state) {
  struct world *world = world_create(&(struct world_options){.planted_bug = "this"});
  struct env *env = start_bare_node(world, "a", NULL)->env;
  assert_true(env_planted_bug(env, "this"));
  assert_false(env_planted_bug(env, "that"));
  world_free(world);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(events_run_by_time_and_then_by_arrival),
      cmocka_unit_test(a_stopped_world_goes_on_and_knows_causes),
      cmocka_unit_test(await_ends_with_its_condition_or_its_time),
      cmocka_unit_test(endless_events_at_one_time_are_a_livelock),
      cmocka_unit_test(the_digest_follows_the_run_and_not_who_watches),
      cmocka_unit_test(a_node_draws_alike_whoever_else_exists),
      cmocka_unit_test(each_node_has_its_own_clocks),
      cmocka_unit_test(probes_are_counted_by_name_with_zeros),
      cmocka_unit_test(perturbations_are_rare_and_can_be_off),
      cmocka_unit_test(an_asked_run_arms_a_site_in_some_seeds_and_within_its_rate),
      cmocka_unit_test(a_site_can_be_set_by_name),
      cmocka_unit_test(only_the_named_bug_is_planted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
