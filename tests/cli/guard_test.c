#include "cli/mirrorsim/guard.h"

#include <time.h>

#include "broker/base/assert.h"
#include "tests/unit/test.h"

#define HANG_SECONDS 0.2

static const struct breakdown *guarded(void (*function)(void *), struct world *world) {
  return guard_call(&(struct guarded_call){function, world, world, HANG_SECONDS});
}

static void break_an_assertion(void *world) {
  ASSERT(world_event_number(world) > 1000);
}

static void spin(void *world) {
  for (volatile bool spinning = true; spinning;)
    continue;
}

static void do_nothing(void *context) {
}

static void run_events_for_longer_than_a_hang(void *world) {
  struct env_timer timer = env_timer_of(do_nothing, NULL);
  for (clock_t start = clock(); (double)(clock() - start) < 3 * HANG_SECONDS * CLOCKS_PER_SEC;) {
    world_timer_start(world, &timer, 1);
    world_step(world);
  }
}

static void an_assertion_comes_back_with_its_place(void **world) {
  const struct breakdown *breakdown = guarded(break_an_assertion, *world);
  assert_string_equal(breakdown->checker, "assertion");
  assert_non_null(strstr(breakdown->message, "guard_test.c:"));
  assert_non_null(strstr(breakdown->message, "world_event_number(world) > 1000"));
}

static void only_one_endless_event_is_a_hang(void **world) {
  assert_string_equal(guarded(spin, *world)->checker, "hang");
  assert_null(guarded(run_events_for_longer_than_a_hang, *world));
}

static int create_world(void **world) {
  *world = world_create(&(struct world_options){.seed = 1});
  return 0;
}

static int free_world(void **world) {
  world_free(*world);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_assertion_comes_back_with_its_place),
      cmocka_unit_test(only_one_endless_event_is_a_hang),
  };
  return cmocka_run_group_tests(tests, create_world, free_world);
}
