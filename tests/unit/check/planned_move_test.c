/* planned-move. */
#include "sim/check/planned_move.h"
#include "sim/clients/history_facts.h"
#include "tests/unit/check/rig.h"

static void start_and_ask_to_promote(struct rig *rig) {
  rig_start_mirror(rig);
  struct rig_batch batch = rig_write(&rig->a);
  rig_mirror(&rig->b, &batch);
  rig_wait(rig, 1);
  history_mirror_promotion_issued(rig->mirror, world_now_us(rig->world));
}

static void complete(struct rig *rig) {
  rig_emit(&rig->b, 1, (struct event){EVENT_PROMOTION, .to = "done"});
  rig_stop_mirror(&rig->b);
}

static void whole_copy_passes(void **state) {
  struct rig *rig = *state;
  start_and_ask_to_promote(rig);
  complete(rig);
  rig_expect_clean(rig);
}

static void unmirrored_record_fires(void **state) {
  struct rig *rig = *state;
  start_and_ask_to_promote(rig);
  rig_write(&rig->a);
  complete(rig);
  rig_expect_violation(rig, "planned-move", "promoted without the records from offset 2");
}

static void unmirrored_record_fires_though_the_broker_claims_nothing(void **state) {
  struct rig *rig = *state;
  start_and_ask_to_promote(rig);
  rig_write(&rig->a);
  rig_set_access(&rig->b, "writable");
  rig_expect_violation(rig, "planned-move", "promoted without the records from offset 2");
}

static void stop_that_overtakes_a_promotion_may_lose(void **state) {
  struct rig *rig = *state;
  start_and_ask_to_promote(rig);
  rig_write(&rig->a);
  rig_stop_mirror(&rig->b);
  rig_write(&rig->a);
  rig_expect_clean(rig);
}

static void write_to_the_fenced_source_fires(void **state) {
  struct rig *rig = *state;
  start_and_ask_to_promote(rig);
  complete(rig);
  rig_write(&rig->a);
  rig_expect_violation(rig, "planned-move", "so both take writes");
}

static void write_after_a_release_passes(void **state) {
  struct rig *rig = *state;
  start_and_ask_to_promote(rig);
  complete(rig);
  history_holds_released(rig->history, rig->a.cluster, rig->mirror->name);
  rig_write(&rig->a);
  rig_expect_clean(rig);
}

static void release_then_ask_again(struct rig *rig, bool aborts) {
  start_and_ask_to_promote(rig);
  rig_emit(&rig->b, 1, (struct event){EVENT_PROMOTION, .to = "begun"});
  if (aborts)
    rig_emit(&rig->b, 1, (struct event){EVENT_PROMOTION, .to = "aborted"});
  history_holds_released(rig->history, rig->a.cluster, rig->mirror->name);
  rig_wait(rig, 1);
  planned_move_note_asked(rig->checks, rig->mirror);
  history_mirror_promotion_issued(rig->mirror, world_now_us(rig->world));
}

static void release_in_an_aborted_attempt_excuses_no_later_one(void **state) {
  struct rig *rig = *state;
  release_then_ask_again(rig, true);
  complete(rig);
  rig_write(&rig->a);
  rig_expect_violation(rig, "planned-move", "so both take writes");
}

static void release_in_an_attempt_that_is_repeated_passes(void **state) {
  struct rig *rig = *state;
  release_then_ask_again(rig, false);
  complete(rig);
  rig_write(&rig->a);
  rig_expect_clean(rig);
}

static void release_in_the_later_attempt_passes(void **state) {
  struct rig *rig = *state;
  release_then_ask_again(rig, true);
  history_holds_released(rig->history, rig->a.cluster, rig->mirror->name);
  rig_wait(rig, 1);
  complete(rig);
  rig_write(&rig->a);
  rig_expect_clean(rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(whole_copy_passes),
      RIG_TEST(unmirrored_record_fires),
      RIG_TEST(unmirrored_record_fires_though_the_broker_claims_nothing),
      RIG_TEST(stop_that_overtakes_a_promotion_may_lose),
      RIG_TEST(write_to_the_fenced_source_fires),
      RIG_TEST(write_after_a_release_passes),
      RIG_TEST(release_in_an_aborted_attempt_excuses_no_later_one),
      RIG_TEST(release_in_an_attempt_that_is_repeated_passes),
      RIG_TEST(release_in_the_later_attempt_passes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
