#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/lua/scripts.h"

static void pairs_and_next_go_in_key_order(void **state) {
  ASSERT_PASSES(
      "local older, newer = {}, function() end\n"
      "local t = { 'x', [10] = 1, [-1] = 1, [0.5] = 1, b = 1, ab = 1, a = 1, [true] = 1 }\n"
      "t[newer], t[older], t[false] = 1, 1, 1\n"
      "local order = { -1, 1, 10, 0.5, 'a', 'ab', 'b', false, true, older, newer }\n"
      "for _, walk in ipairs { pairs, function() return next, t end } do\n"
      "  local count = 0\n"
      "  for key in walk(t) do count = count + 1; assert(key == order[count]) end\n"
      "  assert(count == #order)\n"
      "end\n"
      "assert(next({}) == nil)");
  /* Small and large tables are sorted in different ways. */
  ASSERT_PASSES("for size = 0, 70 do\n"
                "  local t, count = {}, 0\n"
                "  for i = size, 1, -1 do t[i * 1000] = i end\n"
                "  for key, i in pairs(t) do\n"
                "    count = count + 1; assert(i == count and key == i * 1000)\n"
                "  end\n"
                "  assert(count == size)\n"
                "end");
}

static void a_table_can_be_cleared_while_it_is_walked(void **state) {
  ASSERT_PASSES("for _, walk in ipairs { pairs, function(t) return next, t end } do\n"
                "  local t, seen = { a = 1, b = 2, c = 3 }, ''\n"
                "  for key in walk(t) do seen, t[key], t.b = seen .. key, nil, nil end\n"
                "  assert(seen == 'ac' and next(t) == nil)\n"
                "end\n"
                "local proxy = setmetatable({}, { __pairs = function() return ipairs { 7 } end })\n"
                "local step, of, from = pairs(proxy)\n"
                "assert(select(2, step(of, from)) == 7)");
}

static char *output_of(const char *text, uint64_t seed) {
  struct script_result *result = run_script(text, SEED(seed));
  char *printed = text_copy(buffer_text(&result->printed));
  assert_result(result, SCENARIO_PASS, "");
  return printed;
}

static void addresses_never_show(void **state) {
  const char *text =
      "local t, f = {}, function() end\n"
      "print(t, f, print, type, coroutine.create(f))\n"
      "print(('%s %p %% %5.1f %p %p'):format(t, f, 1, 'text', setmetatable({}, {})))";
  /* While the first run holds its memory, the second gets other addresses. */
  struct script_result *first = run_script(text, SEED(1));
  char *second = output_of(text, 1);
  assert_string_equal(buffer_text(&first->printed), second);
  assert_non_null(strstr(second, " %   1.0 0x"));
  free(second);
  script_result_free(first);
  ASSERT_PASSES(
      "assert(tostring({}) ~= tostring({}))\n"
      "assert(tostring(setmetatable({}, { __tostring = function() return 'x' end })) == 'x')");
}

static void randomness_comes_from_the_seed(void **state) {
  const char *text = "print(math.random(), math.random(1000), math.random(0), sim.random(1, 1e9))";
  char *one = output_of(text, 1), *again = output_of(text, 1), *other = output_of(text, 2);
  assert_string_equal(one, again);
  assert_string_not_equal(one, other);
  free(one);
  free(again);
  free(other);
  ASSERT_ERROR("math.random(2, 1)", "test.lua:1: math.random: the interval");
}

static void sorting_is_stable(void **state) {
  ASSERT_PASSES("for count = 0, 150 do\n"
                "  local list = {}\n"
                "  for i = 1, count do list[i] = { key = math.random(9), at = i } end\n"
                "  table.sort(list, function(a, b) return a.key < b.key end)\n"
                "  assert(#list == count)\n"
                "  for i = 2, count do\n"
                "    local a, b = list[i - 1], list[i]\n"
                "    assert(a.key < b.key or (a.key == b.key and a.at < b.at))\n"
                "  end\n"
                "end");
  ASSERT_ERROR("\ntable.sort { 1, 'a' }", "test.lua:2: attempt to compare");
}

static void nothing_reaches_outside_the_run(void **state) {
  ASSERT_PASSES(
      "for _, globals in ipairs { _G, load('return _G')() } do\n"
      "  for name in ('os io debug package dofile loadfile collectgarbage'):gmatch '%S+' do\n"
      "    assert(globals[name] == nil, name)\n"
      "  end\n"
      "end\n"
      "assert(not string.dump and not math.randomseed and not coroutine.running)\n"
      "assert(select(2, load('\\27Lua', 'x', 'b')):find 'binary chunk')");
  ASSERT_ERROR("require 'os'", "test.lua:1: cannot load module 'os'");
  ASSERT_ERROR("require 'mirrorsim.native'", "unknown module 'mirrorsim.native'");
  ASSERT_ERROR("require 'mirrorsim.fault'", "did you mean 'mirrorsim.faults'?");
}

static void the_collector_cannot_be_watched(void **state) {
  ASSERT_ERROR("setmetatable({}, { __gc = print })", "test.lua:1: __gc and __mode");
  ASSERT_ERROR("setmetatable({}, { __mode = 'v' })", "test.lua:1: __gc and __mode");
  ASSERT_ERROR("cache = {}\nsetmetatable(cache, cache)\ncache.__mode = 'v'", "test.lua:2: __gc");
}

static void a_scenarios_globals_are_its_own(void **state) {
  ASSERT_PASSES("type, pairs, table = 1, 2, 3\nsim.expect_equal({ 1 }, { 1 })\nsim.sleep '1s'");
}

static void an_endless_loop_is_an_error_that_nothing_catches(void **state) {
  ASSERT_ERROR("local function spin()\n"
               "  while true do end\n"
               "end\n"
               "while true do xpcall(coroutine.wrap(spin), spin) end",
               "test.lua:2: endless loop");
  ASSERT_ERROR("\nwhile true do sim.sleep(0) end", "test.lua:2: endless loop");
  ASSERT_ERROR("\nwhile true do sim.sleep '1h' end", "test.lua:2: still waiting after 7");
  ASSERT_ERROR("local function f()\n sim.spawn(f) end f()", "test.lua:2: tasks or reactions");
  ASSERT_ERROR("local function f()\n return 1 + f() end f()", "test.lua:2: stack overflow");
}

static void memory_is_limited(void **state) {
  ASSERT_ERROR("local kept = {}\nwhile true do kept[#kept + 1] = ('x'):rep(50e6) .. #kept end",
               "test.lua:2: the script needs more than 256 MiB");
}

static void errors_name_file_and_line(void **state) {
  ASSERT_ERROR("\nlocal x = = 1", "test.lua:2: unexpected symbol");
  ASSERT_ERROR("\n\nundefined()", "test.lua:3: attempt to call a nil value");
  ASSERT_ERROR("\nerror('plain', 0)", "test.lua:2: plain");
  ASSERT_ERROR("\nerror {}", "test.lua:2: error with a table value");
  ASSERT_ERROR("\nlocal x = ('%d'):format('x')", "test.lua:2: bad argument");
  ASSERT_ERROR("sim.spawn(function()\n sim.sleep(1) error 'late' end) sim.sleep(2)",
               "test.lua:2: late");
}

static void coroutines_work_but_cannot_block(void **state) {
  ASSERT_PASSES("assert(coroutine.wrap(function() coroutine.yield(4) end)() == 4)");
  ASSERT_ERROR("coroutine.wrap(function() sim.sleep(1) end)()", "use sim.spawn");
  ASSERT_ERROR("\ncoroutine.yield()", "test.lua:2: coroutine.yield was called outside");
  ASSERT_ERROR("string.gsub('1', '.', sim.sleep)", "inside a library's callback");
}

static struct script_result *run_source(struct scenario_source *source) {
  struct script_result *result = run_script(NULL, (struct scenario_options){.source = source});
  result->source = source;
  return result;
}

static void files_as_editors_save_them_run(void **state) {
  struct bytes text = bytes_of_text("\xEF\xBB\xBF#!/usr/bin/env mirrorsim\r\n\r\nerror 'here'\r\n");
  assert_result(run_source(scenario_source_of("my run.lua", text)), SCENARIO_ERROR,
                "my run.lua:3: here");
}

static void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  assert_true(fputs(text, file) >= 0);
  assert_int_equal(fclose(file), 0);
}

static struct script_result *run_file(const char *text) {
  write_file("inner/main.lua", text);
  return run_source(scenario_source_read("inner/main.lua", NULL));
}

static void modules_come_from_below_the_folder_and_are_kept(void **state) {
  char folder[] = "/tmp/mirrorsim-modules-XXXXXX";
  assert_non_null(mkdtemp(folder));
  assert_int_equal(chdir(folder) | mkdir("inner", 0700) | mkdir("inner/lib", 0700), 0);
  write_file("outer.lua", "return 1");
  write_file("inner/lib/setup.lua", "require('mirrorsim').sleep(1)\nreturn { fail = function()\n"
                                    "error 'deep' end }");
  write_file("inner/loop.lua", "require 'loop'");
  assert_int_equal(symlink("../outer.lua", "inner/link.lua"), 0);

  assert_result(run_file("require '../outer'"), SCENARIO_ERROR, "main.lua:1: cannot load module");
  assert_result(run_file("require 'link'"), SCENARIO_ERROR, "no such file below");
  assert_result(run_file("require 'loop'"), SCENARIO_ERROR,
                "loop.lua:1: module 'loop' is required");
  assert_int_equal(mkdir("lib", 0700) | symlink("../outer.lua", "lib/link.lua"), 0);
  write_file("lib/shared.lua", "return 2");
  write_file("lib/setup.lua", "error 'the nearer one comes first'");
  assert_result(run_file("error('got ' .. require 'lib.shared')"), SCENARIO_ERROR, "got 2");
  assert_result(run_file("require 'outer'"), SCENARIO_ERROR, "no such file below");
  assert_result(run_file("require 'lib.link'"), SCENARIO_ERROR, "no such file below");
  struct script_result *result = run_file("assert(require 'lib.setup' == require 'lib.setup')\n"
                                          "require('lib.setup').fail()");
  const char *paths[] = {"inner/lib/setup.lua", "inner/lib", "inner/loop.lua", "inner/link.lua",
                         "inner/main.lua",      "inner",     "lib/shared.lua", "lib/setup.lua",
                         "lib/link.lua",        "lib",       "outer.lua",      folder};
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    assert_int_equal(remove(paths[i]), 0);

  const struct scenario_source *read = result->source;
  assert_int_equal(read->modules.count, 1);
  struct scenario_source *copy = scenario_source_of(read->name, buffer_bytes(&read->text));
  const struct scenario_module *module = &read->modules.items[0];
  scenario_source_add_module(copy, module->name, buffer_bytes(&module->text));
  assert_result(run_source(copy), SCENARIO_ERROR, "lib/setup.lua:3: deep");
  assert_result(result, SCENARIO_ERROR, "lib/setup.lua:3: deep");
}

static void an_unreadable_scenario_is_refused(void **state) {
  struct error error;
  assert_null(scenario_source_read(SOURCE_DIRECTORY "/scenarios", &error));
  assert_non_null(strstr(error.message, "Is a directory"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pairs_and_next_go_in_key_order),
      cmocka_unit_test(a_table_can_be_cleared_while_it_is_walked),
      cmocka_unit_test(addresses_never_show),
      cmocka_unit_test(randomness_comes_from_the_seed),
      cmocka_unit_test(sorting_is_stable),
      cmocka_unit_test(nothing_reaches_outside_the_run),
      cmocka_unit_test(the_collector_cannot_be_watched),
      cmocka_unit_test(a_scenarios_globals_are_its_own),
      cmocka_unit_test(an_endless_loop_is_an_error_that_nothing_catches),
      cmocka_unit_test(memory_is_limited),
      cmocka_unit_test(errors_name_file_and_line),
      cmocka_unit_test(coroutines_work_but_cannot_block),
      cmocka_unit_test(files_as_editors_save_them_run),
      cmocka_unit_test(modules_come_from_below_the_folder_and_are_kept),
      cmocka_unit_test(an_unreadable_scenario_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
