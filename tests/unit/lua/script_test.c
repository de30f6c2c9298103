/* The parts of the API that need no cluster. */
#include "tests/unit/lua/scripts.h"

static void durations_take_units_or_seconds(void **state) {
  ASSERT_PASSES("for given, seconds in pairs { ['250ms'] = 0.25, ['1m30s'] = 90, [1.5] = 1.5,\n"
                "    ['1h 2m'] = 3720, ['0.5s'] = 0.5, ['125000us'] = 0.125, ['3'] = 3 } do\n"
                "  local before = sim.now()\n"
                "  sim.sleep(given)\n"
                "  sim.expect_equal(sim.now() - before, seconds)\n"
                "end");
  ASSERT_ERROR("sim.sleep '10sec'", "test.lua:1: sim.sleep: the time: unknown unit 'sec'; did you "
                                    "mean 's'?");
  ASSERT_ERROR("sim.sleep '1m30'", "must be a duration such as");
  ASSERT_ERROR("sim.sleep()", "must be a duration such as");
  ASSERT_ERROR("sim.sleep(-1)", "must be from 0 to 7 days, not -1");
  ASSERT_ERROR("sim.sleep(0/0)", "must be from 0 to 7 days");
  ASSERT_ERROR("sim.sleep(math.maxinteger)", "must be from 0 to 7 days");
}

static void tasks_run_side_by_side(void **state) {
  ASSERT_PASSES("local order = {}\n"
                "local function after(seconds) sim.sleep(seconds) order[#order + 1] = seconds\n"
                "  return seconds, nil, 'done' end\n"
                "local slow, fast = sim.spawn(after, 3), sim.spawn(after, 1)\n"
                "local second = sim.spawn(function() return slow:join() end)\n"
                "sim.expect_equal({ slow:join() }, { 3, nil, 'done' })\n"
                "sim.expect_equal({ fast:join(), second:join(), sim.now() }, { 1, 3, 3 })\n"
                "sim.expect_equal(order, { 1, 3 })");
}

static void tasks_end_with_the_script(void **state) {
  ASSERT_PASSES("sim.spawn(function() while true do sim.sleep(1) end end)\nsim.sleep(5)");
  ASSERT_ERROR("local t; t = sim.spawn(function() sim.sleep(1) t:join() end)\nt:join()",
               "test.lua:2: still waiting");
}

static void await_gives_the_value_or_fails(void **state) {
  ASSERT_PASSES("local value = sim.await('time', function() return sim.now() >= 2 and 'now' end)\n"
                "assert(value == 'now' and sim.now() < 2.1)");
  ASSERT_FAILS("\npcall(sim.await, 'rain', function() return false, 'sunny' end, '3s')",
               "timeout: test.lua:2: waited 3s in vain for rain: sunny");
}

static void a_failed_expectation_cannot_be_caught(void **state) {
  ASSERT_FAILS("\npcall(sim.expect, false, '100% sure') error 'went on'",
               "expectation: test.lua:2: expected: 100% sure");
  ASSERT_FAILS("sim.spawn(function()\nsim.expect(nil) end) error 'went on'",
               "test.lua:2: expected");
}

static void tables_are_compared_by_their_contents(void **state) {
  ASSERT_PASSES("local a, b = { 1, x = {} }, { 1.0, x = {} }\n"
                "a.self, b.self = a, b\n"
                "sim.expect_equal(a, b)");
  ASSERT_FAILS("sim.expect_equal({ x = { 1, 2 } }, { x = { 1, 'b' } }, 'rows')",
               "rows: expected \"b\" at [\"x\"][2], but got 2");
  ASSERT_FAILS("sim.expect_equal({ 1, { 2 } }, { 1 })", "expected nil at [2], but got { 2 }");
}

static void an_invariant_is_watched(void **state) {
  ASSERT_PASSES("sim.invariant('silent', function() end) sim.sleep(1)");
  ASSERT_FAILS("local level = 0\n"
               "sim.invariant('low', function() return level < 1, 'level ' .. level end)\n"
               "level = 1; sim.sleep(1); level = 0",
               "invariant: test.lua:2: 'low' does not hold: level 1");
  ASSERT_FAILS("local ok = true sim.invariant('last', function() return ok end) ok = nil",
               "'last'");
}

static void an_expected_violation_must_come(void **state) {
  ASSERT_FAILS("\nsim.expect_violation 'progress'", "test.lua:2: expected a violation of progress");
  ASSERT_ERROR("sim.expect_violation 'acked_durable'", "did you mean 'acked-durable'?");
}

static struct script_result *run_with(const char *text, const char *overrides_text) {
  struct properties overrides = {0};
  properties_parse(&overrides, bytes_of_text(overrides_text), NULL);
  struct script_result *result =
      run_script(text, (struct scenario_options){.overrides = &overrides});
  properties_free(&overrides);
  return result;
}

static void overrides_take_the_type_of_the_default(void **state) {
  struct script_result *result =
      run_with("sim.expect_equal({ sim.param('n', 1), sim.param('on', true), sim.param('s', 'x'),\n"
               "  sim.param('kept', 1 / 3), sim.param('n', 2) }, { 5, false, '7', 1 / 3, 5 })",
               "n=5\non=false\ns=7");
  const struct scenario_parameter *used = result->run->parameters.items;
  assert_int_equal(result->run->parameters.count, 4);
  assert_string_equal(used[1].name, "on");
  assert_int_equal(used[1].kind, PARAMETER_FLAG);
  assert_string_equal(used[1].value, "false");
  assert_true(strtod(used[3].value, NULL) == 1.0 / 3);
  assert_result(result, SCENARIO_PASS, "");

  assert_result(run_with("sim.param('n', 1)", "n=many"), SCENARIO_ERROR,
                "test.lua:1: the parameter 'n' must be a number, not \"many\"");
  assert_result(run_with("sim.param('n', true)", "n=1"), SCENARIO_ERROR, "true or false");
  assert_result(run_with("sim.param('seconds', 1)", "second=1"), SCENARIO_ERROR,
                "unknown parameter 'second'; did you mean 'seconds'?");
}

static void draws_stay_within_their_bounds(void **state) {
  ASSERT_PASSES("local seen = {}\n"
                "for _ = 1, 200 do\n"
                "  seen[sim.random(1, 3)], seen[sim.pick { 'a', 'b' }] = true, true\n"
                "  local seconds = sim.random('500ms', '1s')\n"
                "  assert(seconds >= 0.5 and seconds <= 1)\n"
                "end\n"
                "sim.expect_equal(seen, { true, true, true, a = true, b = true })");
  ASSERT_ERROR("sim.pick {}", "a list that is not empty");
  ASSERT_ERROR("sim.random(2, 1)", "is above the high one");
}

static void the_story_is_recorded(void **state) {
  struct script_result *result = run_script("sim.phase 'One' sim.note 'two' print(3, nil)",
                                            (struct scenario_options){.records = true});
  const char *texts[] = {"One", "two", "3\tnil", "Settling"};
  assert_int_equal(trace_count(result->run->trace), COUNT_OF(texts));
  for (size_t i = 0; i < COUNT_OF(texts); i++)
    assert_string_equal(trace_entry(result->run->trace, i)->text, texts[i]);
  assert_string_equal(buffer_text(&result->printed), "3\tnil\n");
  script_result_free(result);
}

static void unknown_names_come_with_the_nearest(void **state) {
  ASSERT_ERROR("\nsim.slep(1)",
               "test.lua:2: mirrorsim: unknown function 'slep'; did you mean 'sleep'?");
  ASSERT_ERROR("faults.powerloss()", "did you mean 'power_loss'?");
  ASSERT_ERROR("\nsim.cluster('A', { borkers = 3 })",
               "test.lua:2: sim.cluster: unknown option 'borkers'; did you mean 'brokers'?");
  ASSERT_ERROR("sim.cluster('A', { config = { ['min.insync.replica'] = 1 } })",
               "did you mean 'min.insync.replicas'?");
  ASSERT_ERROR("sim.cluster('A', { version = '2.2' })", "unknown value '2.2'");
  ASSERT_ERROR("sim.on('mirror_stat', print)", "did you mean 'mirror_state'?");
  ASSERT_ERROR("sim.on('mirror_state', { too = 'STOPPED' }, print)", "did you mean 'to'?");
  ASSERT_ERROR("faults.chaos { only = { 'crsh' } }", "did you mean 'crash'?");
  ASSERT_ERROR("print(sim.measures().rpo)", "did you mean 'rpo_seconds'?");
  ASSERT_ERROR("sim.spawn(function() end):joint()", "did you mean 'join'?");
  ASSERT_ERROR("sim.spawn(function() end).join()", "with a colon, not a dot");
  ASSERT_ERROR("sim.producer { topic = 't' }", "the option 'cluster' is required");
  ASSERT_ERROR("faults.crash(nil)", "the target must be a node, a client, a cluster or a list");
}

static void a_name_far_from_all_comes_with_the_list(void **state) {
  ASSERT_ERROR("sim.cluster('A', { size = 3 })",
               ", of brokers, config, controllers, racks, version");
}

static void what_could_never_fail_is_an_error(void **state) {
  ASSERT_ERROR("sim.expect(function() return false end)", "a function is always true");
  ASSERT_ERROR("local a = sim.cluster 'A' sim.expect_same_log(a, a, 't')", "compare A with itself");
  ASSERT_ERROR("sim.on('mirror_state', { to = 'STOPING' }, print)", "did you mean 'STOPPING'?");
  ASSERT_ERROR(
      "sim.measures { topic = 'order' }\nsim.cluster('A'):create_topic 'orders'",
      "test.lua:1: sim.measures: the scenario has no topic 'order'; did you mean 'orders'?");
  ASSERT_ERROR("sim.measures { group = 'g' }", "the scenario has no group 'g'");
  ASSERT_PASSES("sim.measures { topic = 't', group = 'g' }\n"
                "sim.consumer_group('g', { cluster = sim.cluster 'A', topic = 't' })");
}

static void megabits_are_not_megabytes(void **state) {
  ASSERT_PASSES("local a = sim.cluster('A', { brokers = 1 }) a:create_topic 't'\n"
                "sim.link(a, a, { bandwidth = '1Mbps' }) local began = sim.now()\n"
                "a:produce('t', 0, { { value = ('x'):rep(125000) } })\n"
                "sim.expect_equal(math.floor(sim.now() - began), 1)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(durations_take_units_or_seconds),
      cmocka_unit_test(tasks_run_side_by_side),
      cmocka_unit_test(tasks_end_with_the_script),
      cmocka_unit_test(await_gives_the_value_or_fails),
      cmocka_unit_test(a_failed_expectation_cannot_be_caught),
      cmocka_unit_test(tables_are_compared_by_their_contents),
      cmocka_unit_test(an_invariant_is_watched),
      cmocka_unit_test(an_expected_violation_must_come),
      cmocka_unit_test(overrides_take_the_type_of_the_default),
      cmocka_unit_test(draws_stay_within_their_bounds),
      cmocka_unit_test(the_story_is_recorded),
      cmocka_unit_test(unknown_names_come_with_the_nearest),
      cmocka_unit_test(a_name_far_from_all_comes_with_the_list),
      cmocka_unit_test(what_could_never_fail_is_an_error),
      cmocka_unit_test(megabits_are_not_megabytes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
