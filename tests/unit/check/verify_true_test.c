/* verify-true. */
#include "sim/clients/history_facts.h"
#include "tests/unit/check/rig.h"

static void emit(struct rig *rig, struct event event) {
  event.mirror = rig->mirror->name;
  rig_emit(&rig->b, rig->b.leader, event);
}

static void begin(struct rig *rig) {
  rig_wait(rig, 1);
  emit(rig, (struct event){.type = EVENT_MIRROR_STEP, .to = "VERIFY"});
}

static void conclude(struct rig *rig, const char *verdict, int64_t offset) {
  emit(rig, (struct event){
                .type = EVENT_MIRROR_VERIFIED, .to = verdict, .offset = offset, .reason = "why"});
}

/* Both hold offsets 0 to 3, of which A's node 3 lacks the last two. */
static void mirror_two_batches(struct rig *rig) {
  rig_start_mirror(rig);
  for (int i = 0; i < 2; i++) {
    struct rig_batch batch = rig_write(&rig->a);
    rig_mirror(&rig->b, &batch);
    rig_set_isr(&rig->a, "12");
  }
}

static void replace_the_second(struct rig *rig) {
  rig_elect_uncleanly(&rig->a, 3);
  rig_enter_epoch(&rig->a, 1);
  rig->a.end = 2;
  rig_write(&rig->a);
}

static void true_verdicts_pass(void **state) {
  struct rig *rig = *state;
  mirror_two_batches(rig);
  begin(rig);
  conclude(rig, "SAME", 4);
  replace_the_second(rig);
  begin(rig);
  conclude(rig, "DIFFERENT", 2);
  rig_expect_clean(rig);
}

static void overlooking_a_difference_fires(void **state) {
  struct rig *rig = *state;
  mirror_two_batches(rig);
  replace_the_second(rig);
  begin(rig);
  conclude(rig, "SAME", 4);
  rig_expect_violation(rig, "verify-true", "they differ at offset 2");
}

static void a_difference_that_arises_meanwhile_may_be_overlooked(void **state) {
  struct rig *rig = *state;
  mirror_two_batches(rig);
  begin(rig);
  replace_the_second(rig);
  conclude(rig, "SAME", 4);
  rig_expect_clean(rig);
}

static void naming_a_later_offset_fires(void **state) {
  struct rig *rig = *state;
  mirror_two_batches(rig);
  replace_the_second(rig);
  begin(rig);
  conclude(rig, "DIFFERENT", 4);
  rig_expect_violation(rig, "verify-true", "they differ at offset 2");
}

static void a_false_alarm_fires(void **state) {
  struct rig *rig = *state;
  mirror_two_batches(rig);
  begin(rig);
  conclude(rig, "DIFFERENT", 2);
  rig_expect_violation(rig, "verify-true", "where A committed the same batch");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(true_verdicts_pass),
      RIG_TEST(overlooking_a_difference_fires),
      RIG_TEST(a_difference_that_arises_meanwhile_may_be_overlooked),
      RIG_TEST(naming_a_later_offset_fires),
      RIG_TEST(a_false_alarm_fires),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
