#include "tests/unit/check/rig.h"

#include "broker/log/small_file.h"

static void bring_up(const struct rig_log *log) {
  rig_emit(log, 1, (struct event){EVENT_CONTROLLER_ACTIVE, .epoch = 1});
  for (int32_t id = 1; id <= 3; id++)
    rig_emit(log, id, (struct event){EVENT_BROKER_READY, .broker = id});
}

/* Two healthy clusters, with one batch written and mirrored. */
static struct rig_batch settle(struct rig *rig) {
  rig_start_mirror(rig);
  bring_up(&rig->a);
  bring_up(&rig->b);
  struct rig_batch batch = rig_write(&rig->a);
  rig_mirror(&rig->b, &batch);
  history_client_stopped(rig->producer);
  history_client_flushed(rig->producer);
  return batch;
}

static void expect_settled(struct rig *rig) {
  assert_true(checks_settled(rig->checks, NULL));
  checks_finish(rig->checks, 0);
  rig_expect_clean(rig);
}

static void expect_stuck(struct rig *rig, const char *text) {
  assert_false(checks_settled(rig->checks, NULL));
  checks_finish(rig->checks, 60 * SECOND_US);
  rig_expect_violation(rig, "progress", text);
}

static void converged_run_passes(void **state) {
  settle(*state);
  expect_settled(*state);
}

static void node_that_stays_down_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  sim_node_crash(sim_cluster_node(rig->b.cluster, 2));
  expect_stuck(rig, "B-2 is down");
}

static void replica_outside_the_isr_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  rig_set_isr(&rig->a, "12");
  expect_stuck(rig, "A orders-0: A-3 is not in the ISR");
}

static void uncommitted_tail_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  struct rig_batch batch = rig_send(rig, rig->producer, -1);
  rig_append(&rig->a, "123", &batch, 2);
  expect_stuck(rig, "ends at 4 and holds 2 of the 2");
}

static void mirror_that_stays_behind_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  rig_write(&rig->a);
  expect_stuck(rig, "B orders-0: the mirror has reached offset 2, and its source 4");
}

static void stopped_mirror_may_stay_behind(void **state) {
  struct rig *rig = *state;
  settle(rig);
  rig_write(&rig->a);
  rig_stop_mirror(&rig->b);
  expect_settled(rig);
}

static void mirror_that_failed_for_no_reason_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  rig_mirror_state(&rig->b, "FAILED");
  expect_stuck(rig, "B orders-0 is FAILED");
}

static void mirror_may_fail_when_its_source_lawfully_lost_records(void **state) {
  struct rig *rig = *state;
  settle(rig);
  for (int32_t id = 1; id <= 3; id++)
    rig_lose_last_batch(&rig->a, id);
  bring_up(&rig->a);
  rig_elect(&rig->a, 1, "123", true);
  rig_mirror_state(&rig->b, "FAILED");
  expect_settled(rig);
}

static void pause_that_nobody_asked_for_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  rig_mirror_state(&rig->b, "PAUSED");
  expect_stuck(rig, "B orders-0 is PAUSED, although no pause");
}

static void paused_mirror_may_stay_behind(void **state) {
  struct rig *rig = *state;
  settle(rig);
  history_mirror_topic_paused(rig->mirror, "orders", true);
  rig_mirror_state(&rig->b, "PAUSED");
  rig_write(&rig->a);
  expect_settled(rig);
}

static void mirror_that_ignores_a_pause_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  history_mirror_topic_paused(rig->mirror, "orders", true);
  expect_stuck(rig, "B orders-0 is not PAUSED");
}

static void give_up(struct rig *rig) {
  settle(rig);
  rig_mirror_state(&rig->b, "FAILED");
  rig_emit(&rig->b, rig->b.leader, (struct event){EVENT_MIRROR_GAVE_UP, .epoch = rig->b.epoch});
}

static void mirror_may_use_up_a_limit_of_retries(void **state) {
  struct rig *rig = *state;
  history_config_set(rig->history, rig->b.cluster, NULL, "mirror.failed.retry.max.attempts", "3");
  give_up(rig);
  expect_settled(rig);
}

static void giving_up_without_a_limit_fires(void **state) {
  give_up(*state);
  expect_stuck(*state, "B orders-0 is FAILED");
}

/* A loses a batch that B holds, and gets it back. */
static void lose_and_regain(struct rig *rig, bool replaces_it_meanwhile) {
  settle(rig);
  rig_set_isr(&rig->a, "12");
  struct rig_batch batch = rig_write(&rig->a);
  rig_mirror(&rig->b, &batch);
  rig_elect_uncleanly(&rig->a, 3);
  rig_mirror_state(&rig->b, "FAILED");
  if (replaces_it_meanwhile) {
    struct rig_batch other = rig_send(rig, rig->producer, 1);
    rig_append(&rig->a, "3", &other, 2);
  }
  rig_elect_uncleanly(&rig->a, 1);
  rig_truncate(&rig->a, "3", 2);
  rig_copy(&rig->a, "3", &batch);
  rig_elect(&rig->a, 1, "123", false);
  rig_claim(&rig->a, 4);
}

static void mirror_may_stay_failed_if_its_source_had_other_records(void **state) {
  lose_and_regain(*state, true);
  expect_settled(*state);
}

static void mirror_that_stays_failed_after_its_source_caught_up_fires(void **state) {
  lose_and_regain(*state, false);
  expect_stuck(*state, "B orders-0 is FAILED");
}

static void producer_that_cannot_flush_fires(void **state) {
  struct rig *rig = *state;
  settle(rig);
  history_client_stopped(rig_client(rig, ROLE_PRODUCER, "till", rig->a.cluster));
  expect_stuck(rig, "till has not flushed");
}

static void group_must_process_everything(void **state) {
  struct rig *rig = *state;
  struct rig_batch batch = settle(rig);
  rig_process(rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster), &batch);
  expect_settled(rig);
  rig_client(rig, ROLE_CONSUMER, "audit", rig->b.cluster);
  expect_stuck(rig, "B orders-0: group audit has not processed offset 0");
}

static void slow_group_passes_only_while_it_advances(void **state) {
  struct rig *rig = *state;
  struct rig_batch batch = settle(rig);
  struct history_client *slow = rig_client(rig, ROLE_CONSUMER, "slow", rig->a.cluster);
  history_set_processing_time(slow, SECOND_US);
  rig_wait(rig, 10000);
  history_processed(slow, history_delivered(slow, "orders", 0, batch.bytes), 0, 0, 1);
  checks_finish(rig->checks, 0);
  rig_expect_clean(rig);
  rig_wait(rig, 10000);
  expect_stuck(rig, "group slow has not processed offset 1");
}

/* The first topic reaches epoch 2. Its namesake has a record, and the group a commit of `epoch`. */
static struct history_client *commit_after_recreation(struct rig *rig, int32_t epoch) {
  bring_up(&rig->a);
  rig_elect(&rig->a, 2, "123", false);
  rig_elect(&rig->a, 1, "123", false);
  rig_recreate_topic(&rig->a);
  rig_write(&rig->a);
  history_client_stopped(rig->producer);
  history_client_flushed(rig->producer);
  struct rig_log other = rig_create_topic(rig, rig->b.cluster, "other");
  bring_up(&other);
  struct history_client *group = rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster);
  struct rig_log offsets = rig_create_topic(rig, rig->a.cluster, "__consumer_offsets");
  offsets.offset_epoch = epoch;
  history_commit_sent(group, &(struct history_offset){.group = "billing", .topic = "orders"});
  rig_store_offset(&offsets, "billing", 0, -1);
  return group;
}

static void resume(struct rig *rig, struct history_client *group) {
  rig_wait(rig, 1);
  history_commit_fetched(
      group, &(struct history_offset){"billing", "orders", 0, 0, 1, world_now_us(rig->world)});
}

static void group_may_await_an_epoch_of_a_deleted_namesake(void **state) {
  resume(*state, commit_after_recreation(*state, 2));
  expect_settled(*state);
}

static void group_may_not_await_an_epoch_that_no_namesake_reached(void **state) {
  resume(*state, commit_after_recreation(*state, 3));
  expect_stuck(*state, "group billing has not processed offset 0");
}

static void group_may_not_await_an_epoch_that_it_was_never_told(void **state) {
  commit_after_recreation(*state, 2);
  expect_stuck(*state, "group billing has not processed offset 0");
}

/* B matches the topic by name, and fails for want of a shared record once A has deleted all. */
static void fail_as_another_topic(struct rig *rig, bool is_aligned) {
  rig->a.cluster->release = KAFKA_2_1;
  rig->b = rig_create_topic(rig, rig->b.cluster, "orders");
  rig_begin_alignment(&rig->b, &rig->a);
  bring_up(&rig->a);
  bring_up(&rig->b);
  struct rig_batch batch = rig_write(&rig->a);
  rig_mirror(&rig->b, &batch);
  if (is_aligned)
    rig_mirror_state(&rig->b, "MIRRORING");
  history_client_stopped(rig->producer);
  history_client_flushed(rig->producer);
  checks_note_deletion(rig->checks, rig->a.cluster, "orders", 0, RIG_RECORDS);
  small_file_write_unsynced(sim_cluster_node(rig->a.cluster, 1)->env,
                            SIM_DATA_DIRECTORY "/orders-0", "00000000000000000002.start",
                            (struct bytes){0}, NULL);
  rig_emit(&rig->b, 1,
           (struct event){EVENT_MIRROR_STATE, .epoch = rig->b.epoch, .to = "FAILED",
                          .reason = "copy afresh"});
}

static void log_with_nothing_to_compare_may_fail_at_alignment(void **state) {
  fail_as_another_topic(*state, false);
  expect_settled(*state);
}

static void aligned_log_may_not_fail_for_its_sources_retention(void **state) {
  fail_as_another_topic(*state, true);
  expect_stuck(*state, "B orders-0 is FAILED");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(converged_run_passes),
      RIG_TEST(node_that_stays_down_fires),
      RIG_TEST(group_may_await_an_epoch_of_a_deleted_namesake),
      RIG_TEST(group_may_not_await_an_epoch_that_no_namesake_reached),
      RIG_TEST(replica_outside_the_isr_fires),
      RIG_TEST(uncommitted_tail_fires),
      RIG_TEST(mirror_that_stays_behind_fires),
      RIG_TEST(stopped_mirror_may_stay_behind),
      RIG_TEST(mirror_that_failed_for_no_reason_fires),
      RIG_TEST(pause_that_nobody_asked_for_fires),
      RIG_TEST(paused_mirror_may_stay_behind),
      RIG_TEST(mirror_that_ignores_a_pause_fires),
      RIG_TEST(mirror_may_use_up_a_limit_of_retries),
      RIG_TEST(giving_up_without_a_limit_fires),
      RIG_TEST(mirror_may_fail_when_its_source_lawfully_lost_records),
      RIG_TEST(mirror_may_stay_failed_if_its_source_had_other_records),
      RIG_TEST(mirror_that_stays_failed_after_its_source_caught_up_fires),
      RIG_TEST(producer_that_cannot_flush_fires),
      RIG_TEST(group_must_process_everything),
      RIG_TEST(slow_group_passes_only_while_it_advances),
      RIG_TEST(group_may_not_await_an_epoch_that_it_was_never_told),
      RIG_TEST(log_with_nothing_to_compare_may_fail_at_alignment),
      RIG_TEST(aligned_log_may_not_fail_for_its_sources_retention),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
