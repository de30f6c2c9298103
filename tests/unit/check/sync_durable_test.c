/* sync-durable: which of the operator's acts end a promise. */
#include "sim/check/sync_durable.h"
#include "sim/clients/history_facts.h"
#include "sim/world/observer.h"
#include "tests/unit/check/rig.h"

static void write_identity(struct sim_cluster *cluster, const char *properties) {
  struct env *env = sim_cluster_node(cluster, 1)->env;
  struct env_file *file = NULL;
  assert_int_equal(env_make_directory(env, SIM_DATA_DIRECTORY), ERR_NONE);
  assert_int_equal(env_file_open(env, SIM_DATA_DIRECTORY "/meta.properties", OPEN_OR_CREATE, &file),
                   ERR_NONE);
  env_file_truncate(env, file, 0);
  env_file_append(env, file, bytes_of_text(properties));
  env_file_close(env, file);
}

static void start_sync_mirror(struct rig *rig) {
  rig_start_mirror(rig);
  write_identity(rig->b.cluster, "cluster.id=id-of-b\n");
  sync_durable_note_config(rig->checks, rig->mirror, "mode", "sync");
}

static void claim(struct rig *rig) {
  rig_emit(&rig->a, 1,
           (struct event){EVENT_MIRROR_SYNC, .mirror = rig->mirror->name, .from = "id-of-b",
                          .to = "PROTECTED", .epoch = rig->a.epoch});
}

static struct rig *protected_rig(void **state) {
  start_sync_mirror(*state);
  claim(*state);
  return *state;
}

static void expect_unmirrored_write_to_fire(struct rig *rig) {
  rig_write(&rig->a);
  rig_expect_violation(rig, "sync-durable", "a failover would lose them");
}

static void expect_unmirrored_write_to_pass(struct rig *rig) {
  rig_write(&rig->a);
  rig_expect_clean(rig);
}

static void stop_of_another_topic_excuses_nothing(void **state) {
  struct rig *rig = protected_rig(state);
  sync_durable_note_stop(rig->checks, rig->mirror, "returns,order");
  expect_unmirrored_write_to_fire(rig);
}

static void claim_after_the_stop_of_another_topic_binds(void **state) {
  struct rig *rig = *state;
  start_sync_mirror(rig);
  history_mirror_stop_issued(rig->mirror);
  sync_durable_note_stop(rig->checks, rig->mirror, "returns");
  claim(rig);
  expect_unmirrored_write_to_fire(rig);
}

static void promotion_of_another_topic_excuses_nothing(void **state) {
  struct rig *rig = protected_rig(state);
  sync_durable_note_promotion(rig->checks, rig->mirror, "returns");
  expect_unmirrored_write_to_fire(rig);
}

static void release_of_another_topic_excuses_nothing(void **state) {
  struct rig *rig = protected_rig(state);
  history_holds_released(rig->history, rig->a.cluster, rig->mirror->name);
  sync_durable_note_release(rig->checks, rig->mirror, "order.");
  expect_unmirrored_write_to_fire(rig);
}

static void stop_of_the_topic_ends_it_despite_a_late_claim(void **state) {
  struct rig *rig = protected_rig(state);
  sync_durable_note_stop(rig->checks, rig->mirror, "returns,ord.*");
  claim(rig);
  expect_unmirrored_write_to_pass(rig);
}

static void stop_of_all_ends_it(void **state) {
  struct rig *rig = protected_rig(state);
  sync_durable_note_stop(rig->checks, rig->mirror, NULL);
  expect_unmirrored_write_to_pass(rig);
}

static void release_of_the_topic_ends_it(void **state) {
  struct rig *rig = protected_rig(state);
  sync_durable_note_release(rig->checks, rig->mirror, "orders");
  expect_unmirrored_write_to_pass(rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(stop_of_another_topic_excuses_nothing),
      RIG_TEST(claim_after_the_stop_of_another_topic_binds),
      RIG_TEST(promotion_of_another_topic_excuses_nothing),
      RIG_TEST(release_of_another_topic_excuses_nothing),
      RIG_TEST(stop_of_the_topic_ends_it_despite_a_late_claim),
      RIG_TEST(stop_of_all_ends_it),
      RIG_TEST(release_of_the_topic_ends_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
