#include "sim/world/observer.h"
#include "tests/unit/test.h"

/* A program that writes "a", warns, writes "b" and warns again, once a second. */
struct writer {
  struct sim_node *node;
  struct env_file *file;
  struct env_timer timer;
};

struct fixture {
  struct world *world;
  struct sim_node *node;
  struct world_observer observer;
  void (*on_warning)(struct sim_node *node); /* runs once */
  bool cannot_start;
  bool restarts_on_failure;
  struct buffer story;
};

static void tell(struct sim_node *node, const char *what) {
  buffer_printf(&((struct fixture *)node->context)->story, "%s; ", what);
}

static void write_twice(void *context) {
  struct writer *writer = context;
  struct env *env = writer->node->env;
  assert_ptr_equal(world_running_node(writer->node->world), writer->node);
  env_file_append(env, writer->file, bytes_of_text("a"));
  env_warn(env, "first");
  env_file_append(env, writer->file, bytes_of_text("b"));
  env_warn(env, "second");
  env_timer_start(env, &writer->timer, 1000);
  tell(writer->node, "returned");
}

static void *start(struct sim_node *node, struct error *error) {
  if (((struct fixture *)node->context)->cannot_start) {
    error_set(error, ERR_INVALID_CONFIG, "no good");
    return NULL;
  }
  struct writer *writer = NEW(struct writer);
  writer->node = node;
  writer->timer = env_timer_of(write_twice, writer);
  assert_int_equal(env_file_open(node->env, "/data/f", OPEN_OR_CREATE, &writer->file), ERR_NONE);
  env_timer_start(node->env, &writer->timer, 1000);
  return writer;
}

static void shut_down(void *instance) {
  struct writer *writer = instance;
  assert_int_equal(env_file_append(writer->node->env, writer->file, bytes_of_text(".")), ERR_NONE);
}

static void release(void *instance) {
  struct writer *writer = instance;
  assert_false(env_timer_is_armed(&writer->timer));
  env_file_close(writer->node->env, writer->file);
  tell(writer->node, "freed");
  free(writer);
}

static const struct sim_program WRITER = {start, shut_down, .free = release};

static void on_event(void *context, struct sim_node *node, const struct event *event) {
  struct fixture *fixture = context;
  void (*action)(struct sim_node *) = fixture->on_warning;
  fixture->on_warning = NULL;
  tell(node, event->reason);
  if (action)
    action(node);
}

static void on_node(void *context, struct sim_node *node, enum node_change change) {
  struct fixture *fixture = context;
  tell(node, node_change_name(change));
  if (fixture->restarts_on_failure && change == NODE_FAILED) {
    fixture->story.size = 0;
    sim_node_start(node);
  }
}

static int set_up(void **state) {
  struct fixture *fixture = *state = NEW(struct fixture);
  fixture->world = world_create(&(struct world_options){.seed = 1});
  fixture->node = sim_node_create(
      fixture->world, &(struct sim_node_spec){.name = "n", .program = &WRITER, .context = fixture});
  sim_node_start(fixture->node);
  fixture->observer = (struct world_observer){fixture, .on_event = on_event, .on_node = on_node};
  world_observe(fixture->world, &fixture->observer);
  return 0;
}

static int tear_down(void **state) {
  struct fixture *fixture = *state;
  world_free(fixture->world);
  buffer_free(&fixture->story);
  free(fixture);
  return 0;
}

static void expect(struct fixture *fixture, void (*on_warning)(struct sim_node *),
                   const char *story, const char *contents) {
  fixture->on_warning = on_warning;
  world_run_for(fixture->world, 1500 * MILLISECOND_US);
  assert_string_equal(buffer_text(&fixture->story), story);
  const struct sim_file *file = disk_find(fixture->node, "/data/f");
  assert_true(bytes_equal(buffer_bytes(&file->contents), bytes_of_text(contents)));
}

static void a_crash_in_a_callback_freezes_the_node_there(void **state) {
  expect(*state, sim_node_crash, "first; returned; freed; crashed; ", "a");
  assert_int_equal(world_run(((struct fixture *)*state)->world), WORLD_IDLE);
}

static void crash_and_start(struct sim_node *node) {
  sim_node_crash(node);
  sim_node_start(node);
}

static void a_start_waits_for_the_old_process_to_go(void **state) {
  expect(*state, crash_and_start, "first; returned; freed; crashed; started; ", "a");
  assert_int_equal(((struct fixture *)*state)->node->starts, 2);
}

static void a_shutdown_lets_the_callback_finish(void **state) {
  expect(*state, sim_node_shut_down, "first; second; returned; freed; shut down; ", "ab.");
}

static void fail_fatally(struct sim_node *node) {
  env_fatal(node->env, "fatal");
}

static void a_fatal_event_is_seen_and_stops_the_node(void **state) {
  expect(*state, fail_fatally, "first; fatal; returned; freed; failed; ", "a");
}

static void a_failed_start_is_fatal(void **state) {
  struct fixture *fixture = *state;
  fixture->cannot_start = true;
  crash_and_start(fixture->node);
  expect(fixture, NULL, "freed; crashed; started; no good; failed; ", "");
  assert_int_equal(fixture->node->state, NODE_DOWN);
}

static void starting_a_failing_node_for_ever_is_a_livelock(void **state) {
  struct fixture *fixture = *state;
  fixture->cannot_start = fixture->restarts_on_failure = true;
  crash_and_start(fixture->node);
  assert_int_equal(world_step(fixture->world), WORLD_LIVELOCK);
}

static void a_machine_that_is_down_can_lose_power_once(void **state) {
  struct fixture *fixture = *state;
  sim_node_crash(fixture->node);
  sim_node_cut_power(fixture->node);
  sim_node_cut_power(fixture->node);
  sim_node_crash(fixture->node);
  assert_string_equal(buffer_text(&fixture->story), "freed; crashed; lost power; ");
  assert_int_equal(fixture->node->state, NODE_OFF);
}

static void leave(struct sim_node *node) {
  world_unobserve(node->world, &((struct fixture *)node->context)->observer);
}

static void an_observer_can_leave_while_it_is_told(void **state) {
  expect(*state, leave, "first; returned; ", "ab");
}

static void start_another(struct sim_node *node) {
  struct sim_node *other =
      sim_node_create(node->world, &(struct sim_node_spec){.name = "m", .context = node->context});
  sim_node_start(other);
}

static void a_first_start_does_not_wait(void **state) {
  expect(*state, start_another, "first; started; second; returned; ", "ab");
}

static void a_name_is_given_once(void **state) {
  struct fixture *fixture = *state;
  assert_null(sim_node_create(fixture->world, &(struct sim_node_spec){.name = "n", .host = "h"}));
  assert_null(sim_node_create(fixture->world, &(struct sim_node_spec){.name = "m", .host = "n"}));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(a_crash_in_a_callback_freezes_the_node_there),
      TEST(a_start_waits_for_the_old_process_to_go),
      TEST(a_shutdown_lets_the_callback_finish),
      TEST(a_fatal_event_is_seen_and_stops_the_node),
      TEST(a_failed_start_is_fatal),
      TEST(starting_a_failing_node_for_ever_is_a_livelock),
      TEST(a_machine_that_is_down_can_lose_power_once),
      TEST(an_observer_can_leave_while_it_is_told),
      TEST(a_first_start_does_not_wait),
      TEST(a_name_is_given_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
