#include "sim/check/dry_run_true.h"

#include "tests/unit/check/rig.h"

/* B has the first of A's two batches. Returns the true claim of a stop's dry run. */
static struct dry_run_claim fall_behind(struct rig *rig) {
  rig_start_mirror(rig);
  struct rig_batch batch = rig_write(&rig->a);
  rig_mirror(&rig->b, &batch);
  rig_write(&rig->a);
  rig_wait(rig, 100);
  return (struct dry_run_claim){.topic = "orders",
                                .leader_epoch = rig->b.epoch,
                                .end_offset = RIG_RECORDS,
                                .shared_offset = RIG_RECORDS,
                                .lost_offsets = RIG_RECORDS};
}

static void judge(struct rig *rig, const struct dry_run_claim *claim) {
  checks_judge_dry_run(rig->checks, rig->mirror, world_now_us(rig->world), claim);
}

static void true_and_unknown_figures_pass(void **state) {
  struct dry_run_claim claim = fall_behind(*state);
  judge(*state, &claim);
  claim.lost_offsets = claim.shared_offset = claim.cut_records = -2;
  judge(*state, &claim);
  rig_expect_clean(*state);
}

static void too_small_a_loss_fires(void **state) {
  struct dry_run_claim claim = fall_behind(*state);
  claim.lost_offsets = 0;
  judge(*state, &claim);
  rig_expect_violation(*state, "dry-run-true", "gave 0 as the offsets to be lost");
}

static void wrong_joint_fires(void **state) {
  struct dry_run_claim claim = fall_behind(*state);
  claim.shared_offset = 0;
  claim.cut_records = RIG_RECORDS;
  judge(*state, &claim);
  rig_expect_violation(*state, "dry-run-true", "the end of what the source shares");
}

static void wrong_count_fires(void **state) {
  struct dry_run_claim claim = fall_behind(*state);
  claim.cut_records = 1;
  judge(*state, &claim);
  rig_expect_violation(*state, "dry-run-true", "the committed records to be cut");
}

static void invented_transaction_fires(void **state) {
  struct dry_run_claim claim = fall_behind(*state);
  claim.aborted_transactions = 1;
  judge(*state, &claim);
  rig_expect_violation(*state, "dry-run-true", "the transactions to be aborted");
}

static void write_after_the_question_is_not_owed(void **state) {
  struct rig *rig = *state;
  struct dry_run_claim claim = fall_behind(rig);
  int64_t asked_us = world_now_us(rig->world);
  rig_wait(rig, 100);
  rig_write(&rig->a);
  checks_judge_dry_run(rig->checks, rig->mirror, asked_us, &claim);
  rig_expect_clean(rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(true_and_unknown_figures_pass),
      RIG_TEST(too_small_a_loss_fires),
      RIG_TEST(wrong_joint_fires),
      RIG_TEST(wrong_count_fires),
      RIG_TEST(invented_transaction_fires),
      RIG_TEST(write_after_the_question_is_not_owed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
