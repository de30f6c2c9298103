#include "tests/unit/check/rig.h"

static struct rig_log metadata_log(struct rig *rig, int32_t epoch) {
  return (struct rig_log){rig, rig->a.cluster, "__cluster_metadata", .epoch = epoch};
}

/* Appends a batch unlike any other at offsets 0 and 1. */
static void append(struct rig *rig, int32_t epoch, const char *nodes) {
  struct rig_log log = metadata_log(rig, epoch);
  struct rig_batch batch = rig_send(rig, rig->producer, 1);
  rig_append(&log, nodes, &batch, 0);
}

static void apply(struct rig *rig, int32_t node) {
  rig_emit(&rig->a, node, (struct event){EVENT_METADATA_COMMITTED, .offset = 2});
}

static void commit_on_nodes_1_and_2(struct rig *rig) {
  append(rig, 2, "12");
  apply(rig, 1);
}

static void lead(struct rig *rig, int32_t node, int32_t epoch) {
  rig_emit(&rig->a, node,
           (struct event){EVENT_QUORUM_STATE, .leader = node, .epoch = epoch, .to = "leader"});
}

static void commit_on_a_majority_and_a_leader_from_it_pass(void **state) {
  commit_on_nodes_1_and_2(*state);
  apply(*state, 2);
  lead(*state, 2, 3);
  rig_expect_clean(*state);
}

static void commit_on_a_minority_fires(void **state) {
  append(*state, 2, "1");
  apply(*state, 1);
  rig_expect_violation(*state, "metadata-safe", "offset 1 is committed, but only 1 of 3");
}

static void leader_that_lacks_a_committed_record_fires(void **state) {
  commit_on_nodes_1_and_2(*state);
  lead(*state, 3, 3);
  rig_expect_violation(*state, "metadata-safe", "A __cluster_metadata-0: offsets 0 to 1");
}

static void late_leader_of_an_earlier_epoch_passes(void **state) {
  commit_on_nodes_1_and_2(*state);
  lead(*state, 3, 1);
  rig_expect_clean(*state);
}

static void applying_another_record_fires(void **state) {
  append(*state, 1, "3");
  commit_on_nodes_1_and_2(*state);
  rig_expect_clean(*state);
  apply(*state, 3);
  rig_expect_violation(*state, "metadata-safe", "A-3 applied the log below offset 2");
}

static void snapshot_stands_for_the_records_below_it(void **state) {
  struct rig *rig = *state;
  commit_on_nodes_1_and_2(rig);
  struct env *env = sim_cluster_node(rig->a.cluster, 3)->env;
  struct env_file *file;
  env_make_directory(env, "/data/__cluster_metadata-0");
  env_file_open(env, "/data/__cluster_metadata-0/00000000000000000002-0000000002.checkpoint",
                OPEN_EMPTY, &file);
  env_file_close(env, file);
  apply(rig, 3);
  rig_expect_clean(rig);
}

static void snapshot_beyond_the_committed_log_fires(void **state) {
  struct rig *rig = *state;
  commit_on_nodes_1_and_2(rig);
  rig_emit(&rig->a, 1, (struct event){EVENT_SNAPSHOT_LOADED, .offset = 4});
  rig_expect_violation(rig, "metadata-safe", "A-1 applied the log below offset 4");
}

static void two_records_of_one_epoch_and_offset_fire(void **state) {
  append(*state, 2, "3");
  append(*state, 2, "1");
  rig_expect_violation(*state, "metadata-safe", "different records at offset 0 of epoch 2");
}

static void lose_a_copy(struct rig *rig, const char *holders) {
  append(rig, 2, holders);
  apply(rig, 1);
  struct rig_log log = metadata_log(rig, 2);
  rig_lose_last_batch(&log, 2);
}

static void power_loss_that_leaves_a_majority_passes(void **state) {
  lose_a_copy(*state, "123");
  rig_expect_clean(*state);
}

static void power_loss_that_leaves_a_minority_fires(void **state) {
  lose_a_copy(*state, "12");
  rig_expect_violation(*state, "metadata-safe", "only 1 of 3");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(commit_on_a_majority_and_a_leader_from_it_pass),
      RIG_TEST(commit_on_a_minority_fires),
      RIG_TEST(leader_that_lacks_a_committed_record_fires),
      RIG_TEST(late_leader_of_an_earlier_epoch_passes),
      RIG_TEST(applying_another_record_fires),
      RIG_TEST(snapshot_beyond_the_committed_log_fires),
      RIG_TEST(snapshot_stands_for_the_records_below_it),
      RIG_TEST(two_records_of_one_epoch_and_offset_fire),
      RIG_TEST(power_loss_that_leaves_a_majority_passes),
      RIG_TEST(power_loss_that_leaves_a_minority_fires),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
