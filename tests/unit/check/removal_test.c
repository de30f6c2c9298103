/* Lawful and unlawful compactions and deletions, made by hand on the disks. */
#include "tests/unit/check/rig.h"

#include "broker/log/small_file.h"

#define FOLDER SIM_DATA_DIRECTORY "/orders-0"

enum { A_OLD = 1, B_ONLY = 2, A_LAST = 4, TOMBSTONE_OF_B = 8, DAY_MS = 86400000 };

static struct env *env_of_node(const struct rig *rig, int32_t id) {
  return sim_cluster_node(rig->a.cluster, id)->env;
}

static void set(struct rig *rig, const char *key, const char *value) {
  history_config_set(rig->history, rig->a.cluster, "orders", key, value);
}

/* One batch, with a record for each of the bits above, up to `count`. */
static struct rig_batch write_keys(struct rig *rig, size_t count) {
  static const char *const RECORDS[][2] = {{"a", "1"}, {"b", "1"}, {"a", "2"}, {"b", NULL}};
  batch_builder_begin(&rig->builder, (struct batch_options){0});
  for (size_t i = 0; i < count; i++)
    batch_builder_add(&rig->builder, env_wall_ms(env_of_node(rig, 1)), bytes_of_text(RECORDS[i][0]),
                      RECORDS[i][1] ? bytes_of_text(RECORDS[i][1]) : (struct bytes){0});
  struct rig_batch batch = rig_batch_of(batch_builder_finish(&rig->builder, NULL));
  rig_replicate(&rig->a, &batch);
  return batch;
}

static void compact(struct rig *rig, const struct rig_batch *batch, unsigned kept) {
  batch_builder_begin_like(&rig->builder, batch->bytes, NO_TIMESTAMP);
  struct record_reader reader = record_reader_of(batch->bytes, NULL);
  for (struct record record; record_next(&reader, &record);)
    if (kept & (1U << record.offset))
      batch_builder_keep(&rig->builder, &record);
  struct bytes left = batch_bytes(batch_builder_finish_like(&rig->builder, batch->bytes, NULL));
  assert_int_equal(
      small_file_replace_now(env_of_node(rig, 1), FOLDER, "00000000000000000000.log", left, NULL),
      ERR_NONE);
}

static void a_keys_last_value_must_stay(void **state) {
  struct rig *rig = *state;
  set(rig, "cleanup.policy", "compact");
  struct rig_batch batch = write_keys(rig, 3);
  compact(rig, &batch, B_ONLY | A_LAST);
  rig_write(&rig->a);
  rig_expect_clean(rig);
  rig_truncate(&rig->a, "1", 3);
  compact(rig, &batch, A_LAST);
  rig_expect_violation(rig, "compaction-keeps-last", "the last value of its key");
}

static void a_tombstone_must_outlast_its_keys_values(void **state) {
  struct rig *rig = *state;
  set(rig, "cleanup.policy", "compact");
  struct rig_batch batch = write_keys(rig, 4);
  rig_wait(rig, DAY_MS);
  compact(rig, &batch, A_OLD | B_ONLY | A_LAST);
  rig_expect_violation(rig, "compaction-keeps-last", "kept an older value");
}

static void a_tombstone_must_last_its_time(void **state) {
  struct rig *rig = *state;
  set(rig, "cleanup.policy", "compact");
  struct rig_batch batch = write_keys(rig, 4);
  compact(rig, &batch, A_LAST | TOMBSTONE_OF_B);
  rig_expect_clean(rig);
  compact(rig, &batch, A_LAST);
  rig_expect_violation(rig, "compaction-keeps-last", "before delete.retention.ms");
}

static void remove_tombstone_after_a_clock_was_back(struct rig *rig, int64_t by_ms) {
  set(rig, "cleanup.policy", "compact");
  set(rig, "delete.retention.ms", "5000");
  struct rig_batch batch = write_keys(rig, 4);
  struct sim_node *node = sim_cluster_node(rig->a.cluster, 1);
  sim_node_step_clock(node, -by_ms * MILLISECOND_US);
  compact(rig, &batch, A_LAST | TOMBSTONE_OF_B);
  sim_node_step_clock(node, by_ms * MILLISECOND_US);
  compact(rig, &batch, A_LAST);
}

static void a_clock_that_was_back_shortens_a_tombstones_time(void **state) {
  remove_tombstone_after_a_clock_was_back(*state, 5000);
  rig_expect_clean(*state);
}

static void it_does_so_only_by_its_error(void **state) {
  remove_tombstone_after_a_clock_was_back(*state, 4000);
  rig_expect_violation(*state, "compaction-keeps-last", "before delete.retention.ms");
}

static void only_compacted_topics_may_be_compacted(void **state) {
  struct rig *rig = *state;
  struct rig_batch batch = write_keys(rig, 3);
  compact(rig, &batch, B_ONLY | A_LAST);
  rig_expect_violation(rig, "compaction-keeps-last", "not compacted");
}

static void raise_start(struct rig *rig, const char *marker) {
  assert_int_equal(
      small_file_write_unsynced(env_of_node(rig, 1), FOLDER, marker, (struct bytes){0}, NULL), 0);
}

static void the_start_rises_only_as_far_as_retention_or_the_operator_allows(void **state) {
  struct rig *rig = *state;
  set(rig, "retention.ms", "5000");
  write_keys(rig, 2);
  rig_wait(rig, 5001);
  write_keys(rig, 3);
  raise_start(rig, "00000000000000000002.start");
  checks_note_deletion(rig->checks, rig->a.cluster, "orders", 0, 3);
  raise_start(rig, "00000000000000000003.start");
  rig_expect_clean(rig);
  raise_start(rig, "00000000000000000004.start");
  rig_expect_violation(rig, "acked-durable", "deleted offsets 3 to 3");
}

static void one_brokers_retention_is_not_anothers(void **state) {
  struct rig *rig = *state;
  history_broker_config_set(rig->history, rig->a.cluster, 1, "retention.ms", "5000");
  write_keys(rig, 2);
  rig_wait(rig, 5001);
  raise_start(rig, "00000000000000000002.start");
  rig_expect_clean(rig);
  history_broker_config_set(rig->history, rig->a.cluster, 1, "retention.ms", NULL);
  history_broker_config_set(rig->history, rig->a.cluster, 2, "retention.ms", "5000");
  checks_note_configs_committed(rig->checks, rig->a.cluster);
  write_keys(rig, 2);
  rig_wait(rig, 5001);
  raise_start(rig, "00000000000000000004.start");
  rig_expect_violation(rig, "acked-durable", "deleted offsets 2 to 3");
}

static void go_wrong_for_a_moment(struct rig *rig, int32_t id, int64_t by_ms) {
  struct sim_node *node = sim_cluster_node(rig->a.cluster, id);
  sim_node_step_clock(node, by_ms * MILLISECOND_US);
  sim_node_step_clock(node, -by_ms * MILLISECOND_US);
  rig_wait(rig, 100);
}

static void a_clock_that_was_wrong_earlier_or_elsewhere_excuses_nothing(void **state) {
  struct rig *rig = *state;
  set(rig, "cleanup.policy", "compact");
  go_wrong_for_a_moment(rig, 1, DAY_MS);
  go_wrong_for_a_moment(rig, 1, -DAY_MS);
  struct rig_batch batch = write_keys(rig, 4);
  go_wrong_for_a_moment(rig, 2, DAY_MS);
  compact(rig, &batch, A_LAST);
  rig_expect_violation(rig, "compaction-keeps-last", "before delete.retention.ms");
}

/* The clock gains half a second in each. */
static void remove_tombstone_after_a_drift(struct rig *rig, int64_t duration_ms) {
  set(rig, "cleanup.policy", "compact");
  set(rig, "delete.retention.ms", "3000");
  struct sim_node *node = sim_cluster_node(rig->a.cluster, 1);
  sim_node_add_drift(node, 500000);
  rig_wait(rig, 10000);
  struct rig_batch batch = write_keys(rig, 4);
  rig_wait(rig, duration_ms);
  compact(rig, &batch, A_LAST);
}

static void a_fast_clock_shortens_a_tombstones_time(void **state) {
  remove_tombstone_after_a_drift(*state, 2000);
  rig_expect_clean(*state);
}

static void it_does_so_only_by_what_it_gains_meanwhile(void **state) {
  remove_tombstone_after_a_drift(*state, 1900);
  rig_expect_violation(*state, "compaction-keeps-last", "before delete.retention.ms");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(a_keys_last_value_must_stay),
      RIG_TEST(a_tombstone_must_outlast_its_keys_values),
      RIG_TEST(a_tombstone_must_last_its_time),
      RIG_TEST(a_clock_that_was_back_shortens_a_tombstones_time),
      RIG_TEST(it_does_so_only_by_its_error),
      RIG_TEST(only_compacted_topics_may_be_compacted),
      RIG_TEST(the_start_rises_only_as_far_as_retention_or_the_operator_allows),
      RIG_TEST(one_brokers_retention_is_not_anothers),
      RIG_TEST(a_clock_that_was_wrong_earlier_or_elsewhere_excuses_nothing),
      RIG_TEST(a_fast_clock_shortens_a_tombstones_time),
      RIG_TEST(it_does_so_only_by_what_it_gains_meanwhile),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
