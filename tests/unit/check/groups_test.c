/* group-offset-durable and failover-no-skip, and the measures of a group. */
#include "sim/check/lag.h"
#include "sim/check/reading.h"
#include "tests/unit/check/rig.h"

struct group_rig {
  struct rig *rig;
  struct history_client *client;
  struct rig_log offsets;
};

static struct group_rig group_at(struct rig *rig, struct sim_cluster *cluster) {
  return (struct group_rig){rig, rig_client(rig, ROLE_CONSUMER, "billing", cluster),
                            rig_create_topic(rig, cluster, "__consumer_offsets")};
}

static struct history_offset asked_now(struct rig *rig, int32_t broker, int64_t offset) {
  rig_wait(rig, 1);
  return (struct history_offset){"billing", "orders", 0, offset, broker, world_now_us(rig->world)};
}

static void commit(struct group_rig *group, int64_t offset, bool stores) {
  struct history_offset request = asked_now(group->rig, group->offsets.leader, offset);
  history_commit_sent(group->client, &request);
  if (stores)
    rig_store_offset(&group->offsets, "billing", offset, 0);
  history_commit_acked(group->client, &request);
}

static void fetch(struct group_rig *group, int32_t broker, int64_t offset) {
  struct history_offset answer = asked_now(group->rig, broker, offset);
  history_commit_fetched(group->client, &answer);
}

/* ---- group-offset-durable ---- */

static void fetching_the_last_commit_passes(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  fetch(&group, 1, -1);
  commit(&group, 2, true);
  commit(&group, 4, true);
  fetch(&group, 1, 4);
  rig_expect_clean(rig);
}

/* The commit takes effect an hour after it was written. */
static void expire_after(struct rig *rig, int64_t age_s) {
  struct group_rig group = group_at(rig, rig->a.cluster);
  group.offsets.offset_written_ms = env_wall_ms(sim_cluster_node(rig->a.cluster, 1)->env);
  rig_wait(rig, INT64_C(3600) * 1000);
  commit(&group, 2, true);
  rig_wait(rig, (age_s - 3600) * 1000);
  rig_store_offset(&group.offsets, "billing", -1, 0);
}

enum { WEEK_S = 7 * 24 * 3600 };

static void retention_runs_from_the_writing(void **state) {
  expire_after(*state, WEEK_S);
  rig_expect_clean(*state);
}

static void expiring_a_second_early_fires(void **state) {
  expire_after(*state, WEEK_S - 1);
  rig_expect_violation(*state, "group-offset-durable", "had not expired");
}

static void fetching_an_earlier_commit_fires(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  commit(&group, 2, true);
  commit(&group, 4, true);
  fetch(&group, 1, 2);
  rig_expect_violation(rig, "group-offset-durable", "at offset 2, but it had committed 4");
}

static void fetch_may_miss_a_concurrent_commit(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  commit(&group, 2, true);
  struct history_offset answer = asked_now(rig, 1, 2);
  commit(&group, 4, true);
  history_commit_fetched(group.client, &answer);
  rig_expect_clean(rig);
}

static void ack_of_a_commit_that_is_not_stored_fires(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  commit(&group, 2, false);
  rig_expect_violation(rig, "group-offset-durable", "A orders-0: broker 1 acknowledged offset 2");
}

static void deposed_coordinator_may_answer_its_last_state_only(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  commit(&group, 2, true);
  commit(&group, 4, true);
  rig_wait(rig, 1);
  rig_elect(&group.offsets, 2, "23", false);
  commit(&group, 6, true);
  fetch(&group, 1, 4);
  fetch(&group, NO_NODE, 4);
  rig_expect_clean(rig);
  fetch(&group, 1, 2);
  rig_expect_violation(rig, "group-offset-durable", "at offset 2");
}

static void commit_twice_without_node_3(struct group_rig *group) {
  commit(group, 2, true);
  rig_set_isr(&group->offsets, "12");
  commit(group, 4, true);
}

static void unclean_election_takes_only_the_commits_that_it_lacks(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  commit_twice_without_node_3(&group);
  rig_elect_uncleanly(&group.offsets, 3);
  fetch(&group, 3, 2);
  rig_expect_clean(rig);
  fetch(&group, 3, -1);
  rig_expect_violation(rig, "group-offset-durable", "at offset -1, but it had committed 2");
}

static void losing_commits_in_a_clean_election_fires(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  commit_twice_without_node_3(&group);
  rig_elect(&group.offsets, 3, "3", false);
  rig_expect_violation(rig, "group-offset-durable", "A __consumer_offsets-0: offsets 1 to 1");
}

/* The group processes and commits offsets 0 to 3 on A, of which B gets 0 and 1. */
static struct group_rig read_ahead_of_the_mirror(struct rig *rig, struct rig_batch *mirrored) {
  struct group_rig group = group_at(rig, rig->a.cluster);
  rig_start_mirror(rig);
  *mirrored = rig_write(&rig->a);
  rig_mirror(&rig->b, mirrored);
  struct rig_batch ahead = rig_write(&rig->a);
  rig_process(group.client, mirrored);
  rig_process(group.client, &ahead);
  commit(&group, 4, true);
  group.offsets = rig_create_topic(rig, rig->b.cluster, "__consumer_offsets");
  return group;
}

static void sync_onto_an_empty_group_passes(void **state) {
  struct group_rig group = read_ahead_of_the_mirror(*state, &(struct rig_batch){0});
  rig_store_members(&group.offsets, "billing", 0);
  rig_store_offset(&group.offsets, "billing", 2, 10);
  rig_expect_clean(*state);
}

static void sync_onto_a_group_with_members_fires(void **state) {
  struct group_rig group = read_ahead_of_the_mirror(*state, &(struct rig_batch){0});
  rig_store_members(&group.offsets, "billing", 1);
  rig_store_offset(&group.offsets, "billing", 2, 10);
  rig_expect_violation(*state, "group-offset-durable", "a group that has members");
}

static void sync_of_an_offset_that_the_source_never_had_fires(void **state) {
  struct group_rig group = read_ahead_of_the_mirror(*state, &(struct rig_batch){0});
  rig_store_offset(&group.offsets, "billing", 5, 10);
  rig_expect_violation(*state, "group-offset-durable", "no client committed it");
}

/* ---- failover-no-skip ---- */

/* B stores offset 4 for the group in this epoch, and stops at offset 2 in epoch 20. */
static struct group_rig fail_over(struct rig *rig, int32_t epoch, struct rig_batch *mirrored) {
  struct group_rig group = read_ahead_of_the_mirror(rig, mirrored);
  rig_store_offset(&group.offsets, "billing", 4, epoch);
  rig_stop_mirror(&rig->b);
  history_client_moved(rig->producer, rig->b.cluster);
  history_client_moved(group.client, rig->b.cluster);
  return group;
}

static void resuming_at_the_stop_passes(void **state) {
  struct rig *rig = *state;
  struct group_rig group = fail_over(rig, 10, &(struct rig_batch){0});
  struct rig_batch next = rig_write(&rig->b);
  fetch(&group, 1, 2);
  assert_int_equal(checks_consumer_lag(rig->checks, 0).records, 2);
  rig_process(group.client, &next);
  rig_expect_clean(rig);
  assert_int_equal(checks_consumer_lag(rig->checks, 0).records, 0);
  assert_true(rig_measures(rig).skipped == 0 && rig_measures(rig).reprocessed == 0);
}

static void measuring_the_lag_leaves_the_checker_as_it_was(void **state) {
  struct rig *rig = *state;
  fail_over(rig, 10, &(struct rig_batch){0});
  const struct shadow_partition *copy =
      model_partition_named(rig->checks, rig->b.cluster, "orders", 0);
  struct reading_group *group = reading_group_of(rig->checks, "billing");
  int64_t frontier = reading_position_of(group, copy)->frontier;
  checks_consumer_lag(rig->checks, 0);
  assert_int_equal(reading_position_of(group, copy)->frontier, frontier);
  assert_true(reading_advance(group, copy) > frontier);
}

static void clamping_a_commit_that_followed_the_stop_fires(void **state) {
  struct group_rig group = fail_over(*state, 20, &(struct rig_batch){0});
  fetch(&group, 1, 2);
  rig_expect_violation(*state, "group-offset-durable", "at offset 2, but it had committed 4");
}

static void clamping_below_a_cut_that_reopens_nothing_fires(void **state) {
  struct group_rig group = fail_over(*state, 10, &(struct rig_batch){0});
  fetch(&group, 1, 0);
  rig_expect_violation(*state, "group-offset-durable", "at offset 0, but it had committed 4");
}

static void resuming_beyond_the_log_fires(void **state) {
  struct group_rig group = fail_over(*state, 10, &(struct rig_batch){0});
  fetch(&group, 1, 4);
  rig_expect_violation(*state, "failover-no-skip", "resumes at offset 4, but the log ends at 3");
}

static void resuming_past_later_writes_fires(void **state) {
  struct rig *rig = *state;
  struct group_rig group = fail_over(rig, 10, &(struct rig_batch){0});
  rig_write(&rig->b);
  fetch(&group, 1, 4);
  rig_expect_violation(rig, "failover-no-skip",
                       "B orders-0: group billing went on from offset 4 and never processed "
                       "offsets 3 to 3");
  assert_int_equal(rig_measures(rig).skipped, 1);
}

static void reading_a_mirrored_record_again_is_reprocessing(void **state) {
  struct rig *rig = *state;
  struct rig_batch mirrored;
  struct group_rig group = fail_over(rig, 10, &mirrored);
  rig_process(group.client, &mirrored);
  rig_expect_clean(rig);
  assert_int_equal(rig_measures(rig).reprocessed, 2);
  assert_int_equal(
      checks_measure(rig->checks, &(struct measure_filter){.group = "other"}).reprocessed, 0);
}

/* The group processes the first batch and the third. */
static void leave_out_one(struct rig *rig, bool resets) {
  struct history_client *client = rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster);
  struct rig_batch first = rig_write(&rig->a);
  rig_process(client, &first);
  rig_write(&rig->a);
  if (resets)
    history_reset_to_latest(client, "orders", 0, 4);
  struct rig_batch third = rig_write(&rig->a);
  rig_process(client, &third);
  assert_int_equal(rig_measures(rig).skipped, 2);
}

static void skipping_by_the_policy_latest_is_counted(void **state) {
  leave_out_one(*state, true);
  rig_expect_clean(*state);
}

static void skipping_for_no_reason_fires(void **state) {
  leave_out_one(*state, false);
  rig_expect_violation(*state, "failover-no-skip", "never processed offsets 2 to 3");
}

static void starting_at_the_latest_offset_skips_nothing(void **state) {
  struct rig *rig = *state;
  struct history_client *client = rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster);
  rig_write(&rig->a);
  history_reset_to_latest(client, "orders", 0, 2);
  rig_expect_clean(rig);
  assert_int_equal(rig_measures(rig).skipped, 0);
}

static void lawful_loss_excuses_only_the_offsets_that_are_reused(void **state) {
  struct rig *rig = *state;
  struct history_client *client = rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster);
  rig_set_isr(&rig->a, "12");
  struct rig_batch batch = rig_write(&rig->a);
  rig_process(client, &batch);
  rig_elect_uncleanly(&rig->a, 3);
  rig->a.end = 0;
  for (int i = 0; i < 3; i++)
    batch = rig_write(&rig->a);
  rig_process(client, &batch);
  rig_expect_violation(rig, "failover-no-skip", "never processed offsets 2 to 3");
}

static void deletion_excuses_only_the_offsets_that_are_reused(void **state) {
  struct rig *rig = *state;
  rig_write(&rig->a);
  rig_recreate_topic(&rig->a);
  struct rig_batch batch;
  for (int i = 0; i < 3; i++)
    batch = rig_write(&rig->a);
  rig_process(rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster), &batch);
  rig_expect_violation(rig, "failover-no-skip", "never processed offsets 2 to 3");
}

static void expire_with_a_clock_ahead_on(struct rig *rig, struct sim_cluster *cluster) {
  struct group_rig group = group_at(rig, rig->a.cluster);
  group.offsets.offset_written_ms = env_wall_ms(sim_cluster_node(rig->a.cluster, 1)->env);
  commit(&group, 2, true);
  sim_node_step_clock(sim_cluster_node(cluster, 1), WEEK_S * SECOND_US);
  rig_store_offset(&group.offsets, "billing", -1, 0);
}

static void a_coordinators_clock_may_hasten_the_expiry(void **state) {
  struct rig *rig = *state;
  expire_with_a_clock_ahead_on(rig, rig->a.cluster);
  rig_expect_clean(rig);
}

static void another_clusters_clock_may_not(void **state) {
  struct rig *rig = *state;
  expire_with_a_clock_ahead_on(rig, rig->b.cluster);
  rig_expect_violation(rig, "group-offset-durable", "had not expired");
}

static void offsets_go_with_their_topic(void **state) {
  struct rig *rig = *state;
  struct group_rig group = group_at(rig, rig->a.cluster);
  commit(&group, 2, true);
  rig_recreate_topic(&rig->a);
  fetch(&group, 1, -1);
  rig_store_offset(&group.offsets, "billing", -1, 0);
  rig_expect_clean(rig);
}

static struct group_rig commit_to_a_successor(struct rig *rig) {
  struct group_rig group = group_at(rig, rig->a.cluster);
  rig_recreate_topic(&rig->a);
  commit(&group, 2, true);
  return group;
}

static void deleting_the_offset_of_a_successor_fires(void **state) {
  struct group_rig group = commit_to_a_successor(*state);
  rig_store_offset(&group.offsets, "billing", -1, 0);
  rig_expect_violation(*state, "group-offset-durable", "nobody deleted it");
}

static void hiding_the_offset_of_a_successor_fires(void **state) {
  struct group_rig group = commit_to_a_successor(*state);
  fetch(&group, 1, -1);
  rig_expect_violation(*state, "group-offset-durable", "but it had committed 2");
}

static void offsets_that_the_deleted_topic_had_lost_are_reused_too(void **state) {
  struct rig *rig = *state;
  rig_set_isr(&rig->a, "12");
  rig_write(&rig->a);
  rig_elect_uncleanly(&rig->a, 3);
  rig_recreate_topic(&rig->a);
  struct rig_batch batch;
  for (int i = 0; i < 3; i++)
    batch = rig_write(&rig->a);
  rig_process(rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster), &batch);
  rig_expect_violation(rig, "failover-no-skip", "never processed offsets 2 to 3");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(fetching_the_last_commit_passes),
      RIG_TEST(fetching_an_earlier_commit_fires),
      RIG_TEST(retention_runs_from_the_writing),
      RIG_TEST(expiring_a_second_early_fires),
      RIG_TEST(fetch_may_miss_a_concurrent_commit),
      RIG_TEST(ack_of_a_commit_that_is_not_stored_fires),
      RIG_TEST(deposed_coordinator_may_answer_its_last_state_only),
      RIG_TEST(unclean_election_takes_only_the_commits_that_it_lacks),
      RIG_TEST(losing_commits_in_a_clean_election_fires),
      RIG_TEST(sync_onto_an_empty_group_passes),
      RIG_TEST(sync_onto_a_group_with_members_fires),
      RIG_TEST(sync_of_an_offset_that_the_source_never_had_fires),
      RIG_TEST(resuming_at_the_stop_passes),
      RIG_TEST(measuring_the_lag_leaves_the_checker_as_it_was),
      RIG_TEST(clamping_a_commit_that_followed_the_stop_fires),
      RIG_TEST(clamping_below_a_cut_that_reopens_nothing_fires),
      RIG_TEST(resuming_beyond_the_log_fires),
      RIG_TEST(resuming_past_later_writes_fires),
      RIG_TEST(reading_a_mirrored_record_again_is_reprocessing),
      RIG_TEST(skipping_by_the_policy_latest_is_counted),
      RIG_TEST(skipping_for_no_reason_fires),
      RIG_TEST(deletion_excuses_only_the_offsets_that_are_reused),
      RIG_TEST(starting_at_the_latest_offset_skips_nothing),
      RIG_TEST(lawful_loss_excuses_only_the_offsets_that_are_reused),
      RIG_TEST(a_coordinators_clock_may_hasten_the_expiry),
      RIG_TEST(another_clusters_clock_may_not),
      RIG_TEST(offsets_go_with_their_topic),
      RIG_TEST(deleting_the_offset_of_a_successor_fires),
      RIG_TEST(hiding_the_offset_of_a_successor_fires),
      RIG_TEST(offsets_that_the_deleted_topic_had_lost_are_reused_too),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
