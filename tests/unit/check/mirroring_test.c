/* mirror-faithful and epoch-order, mirror lag, and the measures of a failover. */
#include "sim/check/lag.h"
#include "sim/check/lookup.h"
#include "sim/world/view.h"
#include "tests/unit/check/rig.h"

static struct rig_batch write_and_mirror(struct rig *rig) {
  struct rig_batch batch = rig_write(&rig->a);
  rig_mirror(&rig->b, &batch);
  return batch;
}

/* ---- Copying ---- */

static void faithful_copy_passes(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  write_and_mirror(rig);
  write_and_mirror(rig);
  rig_expect_clean(rig);
  assert_true(checks_same_log(rig->checks, rig->a.cluster, rig->b.cluster, "orders", NULL));
}

static void copy_under_the_destinations_epoch_fires(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  struct rig_batch batch = rig_write(&rig->a);
  rig_replicate(&rig->b, &batch);
  rig_expect_violation(rig, "mirror-faithful", "B orders-0: the batch at offsets 0 to 1");
  struct buffer difference = {0};
  assert_false(checks_same_log(rig->checks, rig->a.cluster, rig->b.cluster, "orders", &difference));
  assert_string_equal(buffer_text(&difference), "A orders-0 differs from B's at offset 0");
  buffer_free(&difference);
}

static void copy_of_an_uncommitted_batch_fires(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  struct rig_batch batch = rig_send(rig, rig->producer, -1);
  rig_append(&rig->a, "123", &batch, 0);
  rig_mirror(&rig->b, &batch);
  rig_expect_violation(rig, "mirror-faithful", "not one that A committed");
}

static void leaving_out_a_batch_fires(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  write_and_mirror(rig);
  rig_write(&rig->a);
  write_and_mirror(rig);
  rig_expect_violation(rig, "mirror-faithful", "offset 4 follows offset 1");
}

/* B holds offsets 0 and 1, which A has lawfully replaced. */
static void rewrite_the_source(struct rig *rig) {
  rig_start_mirror(rig);
  rig_set_isr(&rig->a, "12");
  write_and_mirror(rig);
  rig_elect_uncleanly(&rig->a, 3);
  rig->a.end = 0;
  rig_write(&rig->a);
}

static void joining_two_histories_fires(void **state) {
  struct rig *rig = *state;
  rewrite_the_source(rig);
  rig_expect_clean(rig);
  write_and_mirror(rig);
  rig_expect_violation(rig, "mirror-faithful", "not what it followed on A");
}

static void overlooking_the_sources_loss_fires_at_the_end(void **state) {
  struct rig *rig = *state;
  rewrite_the_source(rig);
  checks_finish(rig->checks, 0);
  rig_expect_violation(rig, "mirror-faithful", "offsets 0 to 1 are not those of A");
}

static void following_the_sources_loss_with_the_option_passes(void **state) {
  struct rig *rig = *state;
  rewrite_the_source(rig);
  history_config_set(rig->history, rig->b.cluster, "orders",
                     "mirror.unclean.leader.election.enable", "true");
  rig_cut(&rig->b, 0);
  rig_expect_clean(rig);
}

static void following_the_sources_loss_without_the_option_fires(void **state) {
  struct rig *rig = *state;
  rewrite_the_source(rig);
  rig_cut(&rig->b, 0);
  rig_expect_violation(rig, "mirror-faithful", "mirror.unclean.leader.election.enable is off");
}

static void refuse_cut(struct rig *rig) {
  rig_wait(rig, 1);
  rig_emit(&rig->b, rig->b.leader,
           (struct event){EVENT_MIRROR_STEP, .epoch = rig->b.epoch, .to = "REFUSE"});
}

static void fail_and_recover(struct rig *rig) {
  rig_wait(rig, 1);
  rig_mirror_state(&rig->b, "FAILED");
  history_mirror_steered(rig->mirror, STEER_RECOVER, false, world_now_us(rig->world));
  rig_mirror_state(&rig->b, "MIRRORING");
  history_mirror_steered(rig->mirror, STEER_RECOVER, true, world_now_us(rig->world));
  rig_wait(rig, 1);
}

static void following_the_sources_loss_after_a_recovery_passes(void **state) {
  struct rig *rig = *state;
  rewrite_the_source(rig);
  refuse_cut(rig);
  fail_and_recover(rig);
  rig_cut(&rig->b, 0);
  rig_expect_clean(rig);
}

static void following_a_loss_after_a_recovery_from_an_outage_fires(void **state) {
  struct rig *rig = *state;
  rewrite_the_source(rig);
  fail_and_recover(rig);
  rig_cut(&rig->b, 0);
  rig_expect_violation(rig, "mirror-faithful", "mirror.unclean.leader.election.enable is off");
}

static void following_a_loss_that_came_after_the_recovery_fires(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  rig_set_isr(&rig->a, "12");
  write_and_mirror(rig);
  refuse_cut(rig);
  fail_and_recover(rig);
  rig_elect_uncleanly(&rig->a, 3);
  rig_cut(&rig->b, 0);
  rig_expect_violation(rig, "mirror-faithful", "mirror.unclean.leader.election.enable is off");
}

static void cut_may_arrive_after_the_source_has_the_records_back(void **state) {
  struct rig *rig = *state;
  const char *option = "mirror.unclean.leader.election.enable";
  history_config_set(rig->history, rig->b.cluster, "orders", option, "true");
  rewrite_the_source(rig);
  rig_wait(rig, 1);
  rig_elect_uncleanly(&rig->a, 1);
  rig_claim(&rig->a, 2);
  rig_cut(&rig->b, 0);
  rig_expect_clean(rig);
}

/* ---- Failover and failback ---- */

/* Both hold offsets 0 and 1. A has 2 to 5 besides, and B the reset at 2 and records at 3 and 4. */
static void fail_over(struct rig *rig, struct rig_batch only_on_b[2]) {
  rig_start_mirror(rig);
  write_and_mirror(rig);
  rig_wait(rig, 1000);
  rig_write(&rig->a);
  rig_wait(rig, 1500);
  rig_write(&rig->a);
  rig_wait(rig, 10000);
  only_on_b[0] = rig_stop_mirror(&rig->b);
  history_client_moved(rig->producer, rig->b.cluster);
  rig_wait(rig, 250);
  only_on_b[1] = rig_write(&rig->b);
}

static void expect_failover_measures(struct rig *rig) {
  struct measures measures = rig_measures(rig);
  assert_int_equal(measures.acked, 8);
  assert_int_equal(measures.lost, 4);
  assert_int_equal(measures.lost_by_cause[LOSS_UNMIRRORED], 4);
  assert_true(measures.rpo_seconds == 1.5 && measures.rto_seconds == 10.25);
}

static void failback_that_cuts_the_difference_passes(void **state) {
  struct rig *rig = *state;
  struct rig_batch only_on_b[2];
  fail_over(rig, only_on_b);
  expect_failover_measures(rig);
  rig_begin_alignment(&rig->a, &rig->b);
  rig_cut(&rig->a, 2);
  rig_cut(&rig->a, 2);
  rig_mirror_state(&rig->a, "MIRRORING");
  rig_mirror(&rig->a, &only_on_b[0]);
  rig_mirror(&rig->a, &only_on_b[1]);
  assert_true(checks_same_log(rig->checks, rig->a.cluster, rig->b.cluster, "orders", NULL));
  rig_wait(rig, 1000);
  rig_stop_mirror(&rig->a);
  rig_expect_clean(rig);
  expect_failover_measures(rig);
}

static void failback_that_cuts_too_much_fires(void **state) {
  struct rig *rig = *state;
  fail_over(rig, (struct rig_batch[2]){0});
  rig_begin_alignment(&rig->a, &rig->b);
  rig_cut(&rig->a, 0);
  rig_expect_violation(rig, "mirror-faithful", "offsets 0 to 5, although the source still has");
}

static void failback_that_cuts_too_little_fires(void **state) {
  struct rig *rig = *state;
  fail_over(rig, (struct rig_batch[2]){0});
  rig_begin_alignment(&rig->a, &rig->b);
  rig_cut(&rig->a, 4);
  rig_mirror_state(&rig->a, "MIRRORING");
  rig_expect_violation(rig, "mirror-faithful", "A orders-0: the batch at offsets 2 to 3");
}

static void alignment_may_cut_what_the_source_gained_since_it_began(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  struct rig_batch batch = rig_write(&rig->a);
  rig_begin_alignment(&rig->a, &rig->b);
  rig_wait(rig, 1);
  rig_mirror(&rig->b, &batch);
  rig_cut(&rig->a, 0);
  rig_expect_clean(rig);
}

static void mirror_follows_a_source_that_is_copied_afresh(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  struct rig_batch first = write_and_mirror(rig);
  struct rig_log origin = rig_create_copy(&rig->a, rig_add_cluster(rig, "C"));
  rig_mirror(&origin, &first);
  struct rig_batch second = rig_send(rig, rig->producer, 1);
  rig_replicate(&origin, &second);

  rig_copy_afresh(&rig->a, &origin);
  rig_mirror(&rig->a, &first);
  rig_mirror(&rig->a, &second);
  rig_mirror(&rig->b, &second);
  rig_expect_clean(rig);
}

static void lagging_broker_speaks_of_the_deleted_copy(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  struct rig_batch batch = write_and_mirror(rig);
  rig_stop_mirror(&rig->b);
  struct rig_log deleted = rig->b;
  rig_copy_afresh(&rig->b, &rig->a);
  deleted.leader = 3;
  rig_enter_epoch(&deleted, 3);
  rig_mirror(&rig->b, &batch);
  rig_expect_clean(rig);
  assert_int_equal(view_partition(rig->b.cluster, "orders", 0)->epoch, rig->b.epoch);
  assert_true(checks_same_log(rig->checks, rig->a.cluster, rig->b.cluster, "orders", NULL));
}

static void cut_that_no_start_explains_fires(void **state) {
  struct rig *rig = *state;
  fail_over(rig, (struct rig_batch[2]){0});
  rig_cut(&rig->b, 3);
  rig_expect_violation(rig, "mirror-faithful", "no mirror into it is running");
}

static void write_before_the_stop_fires(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  history_client_moved(rig->producer, rig->b.cluster);
  rig_write(&rig->b);
  rig_expect_violation(rig, "mirror-faithful", "not one that A committed");
}

static void becoming_writable_without_a_stop_fires(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  rig_set_access(&rig->b, "writable");
  rig_expect_violation(rig, "mirror-faithful", "nobody stopped");
}

static void writes_on_the_old_source_after_the_stop_are_cut(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  rig_stop_mirror(&rig->b);
  rig_wait(rig, 1000);
  rig_write(&rig->a);
  assert_int_equal(rig_measures(rig).lost, 0);
  rig_begin_alignment(&rig->a, &rig->b);
  rig_cut(&rig->a, 0);
  rig_expect_clean(rig);
  assert_int_equal(rig_measures(rig).lost_by_cause[LOSS_FAILBACK_CUT], 2);
}

static void old_source_that_commits_its_tail_does_not_take_the_writes_back(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  struct rig_batch tail = rig_send(rig, rig->producer, -1);
  rig_append(&rig->a, "123", &tail, 0);
  rig_wait(rig, 1000);
  rig_stop_mirror(&rig->b);
  history_client_moved(rig->producer, rig->b.cluster);
  rig_write(&rig->b);
  rig_wait(rig, 1000);
  rig_claim(&rig->a, 2);
  assert_int_equal(rig_measures(rig).lost, 0);
}

static void measures_are_filtered(void **state) {
  struct rig *rig = *state;
  fail_over(rig, (struct rig_batch[2]){0});
  struct measures late =
      checks_measure(rig->checks, &(struct measure_filter){.since_us = 2 * SECOND_US});
  assert_true(late.acked == 4 && late.lost == 2 && late.rto_seconds > 0);
  struct measures other = checks_measure(rig->checks, &(struct measure_filter){.topic = "other"});
  assert_true(other.acked == 0 && other.lost == 0 && other.rto_seconds == 0);
}

/* ---- epoch-order ---- */

static void mirror_a_batch_of_epoch(struct rig *rig, int32_t epoch) {
  rig_start_mirror(rig);
  rig->a.epoch = epoch - 1;
  rig_elect(&rig->a, 1, "123", false);
  write_and_mirror(rig);
}

static void batch_of_the_destinations_own_epoch_passes(void **state) {
  mirror_a_batch_of_epoch(*state, 10);
  rig_expect_clean(*state);
}

static void batch_of_a_higher_epoch_fires(void **state) {
  mirror_a_batch_of_epoch(*state, 11);
  rig_expect_violation(*state, "epoch-order",
                       "B-1 is in leader epoch 10, but holds a batch of epoch 11");
}

/* ---- Lag ---- */

static bool is_caught_up(struct rig *rig, int64_t since_ms) {
  return checks_mirror_caught_up(rig->checks, rig->mirror, since_ms * MILLISECOND_US, NULL);
}

static void lag_follows_the_copy(void **state) {
  struct rig *rig = *state;
  rig_start_mirror(rig);
  rig_wait(rig, 100);
  struct rig_batch batch = rig_write(&rig->a);
  rig_wait(rig, 900);
  struct lag lag = checks_mirror_lag(rig->checks, 0);
  assert_true(lag.active && lag.records == 2 && lag.behind_us == 900 * MILLISECOND_US);
  assert_true(is_caught_up(rig, 50));
  assert_false(is_caught_up(rig, 100));
  rig_wait(rig, 200);
  assert_false(is_caught_up(rig, 50));

  rig_mirror(&rig->b, &batch);
  assert_int_equal(checks_mirror_lag(rig->checks, 0).records, 0);
  assert_true(is_caught_up(rig, 1200));
  rig_mirror_state(&rig->b, "FAILED");
  assert_false(is_caught_up(rig, 1200));
  rig_stop_mirror(&rig->b);
  assert_false(checks_mirror_lag(rig->checks, 0).active);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(faithful_copy_passes),
      RIG_TEST(copy_under_the_destinations_epoch_fires),
      RIG_TEST(copy_of_an_uncommitted_batch_fires),
      RIG_TEST(leaving_out_a_batch_fires),
      RIG_TEST(joining_two_histories_fires),
      RIG_TEST(overlooking_the_sources_loss_fires_at_the_end),
      RIG_TEST(following_the_sources_loss_with_the_option_passes),
      RIG_TEST(following_the_sources_loss_without_the_option_fires),
      RIG_TEST(following_the_sources_loss_after_a_recovery_passes),
      RIG_TEST(following_a_loss_after_a_recovery_from_an_outage_fires),
      RIG_TEST(following_a_loss_that_came_after_the_recovery_fires),
      RIG_TEST(failback_that_cuts_the_difference_passes),
      RIG_TEST(cut_may_arrive_after_the_source_has_the_records_back),
      RIG_TEST(failback_that_cuts_too_much_fires),
      RIG_TEST(failback_that_cuts_too_little_fires),
      RIG_TEST(alignment_may_cut_what_the_source_gained_since_it_began),
      RIG_TEST(mirror_follows_a_source_that_is_copied_afresh),
      RIG_TEST(lagging_broker_speaks_of_the_deleted_copy),
      RIG_TEST(cut_that_no_start_explains_fires),
      RIG_TEST(write_before_the_stop_fires),
      RIG_TEST(becoming_writable_without_a_stop_fires),
      RIG_TEST(writes_on_the_old_source_after_the_stop_are_cut),
      RIG_TEST(old_source_that_commits_its_tail_does_not_take_the_writes_back),
      RIG_TEST(measures_are_filtered),
      RIG_TEST(batch_of_the_destinations_own_epoch_passes),
      RIG_TEST(batch_of_a_higher_epoch_fires),
      RIG_TEST(lag_follows_the_copy),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
