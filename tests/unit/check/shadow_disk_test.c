/* The shadow of a replica, held against the real log on a simulated disk. */
#include "broker/log/log.h"
#include "sim/check/lookup.h"
#include "tests/unit/check/rig.h"

enum { STEPS = 3000 };

static struct log *open_log(struct sim_node *node, const struct rig_log *of) {
  struct log_options options = {
      .data_directory = SIM_DATA_DIRECTORY,
      .topic = of->topic,
      .topic_id = of->id,
      .config = {.segment_bytes = 500,
                 .index_interval_bytes = 100,
                 .roll_ms = INT32_MAX,
                 .producer_expiration_ms = INT32_MAX},
  };
  struct log *log = NULL;
  assert_int_equal(log_open(node->env, &options, &log, NULL), ERR_NONE);
  return log;
}

static void put_record(void *context, const struct record *record, int32_t leader_epoch) {
  buffer_put_i64(context, record->offset);
  buffer_put(context, record->value.data, record->value.size);
}

static void expect_same_records(struct rig *rig, struct sim_node *node, struct log *log) {
  struct buffer batches = {0};
  struct buffer expected = {0};
  struct buffer shadowed = {0};
  struct log_range range = {log_start_offset(log), log_end_offset(log), .max_bytes = 1 << 20};
  int64_t next_offset;
  assert_int_equal(log_read_batches(log, &range, &batches, &next_offset), ERR_NONE);
  struct bytes rest = buffer_bytes(&batches);
  for (const uint8_t *batch; (batch = batch_next(&rest));) {
    struct record_reader reader = record_reader_of(batch, NULL);
    for (struct record record; record_next(&reader, &record);)
      put_record(&expected, &record, 0);
  }
  assert_true(
      checks_read_replica(rig->checks, node, "orders", 0, INT64_MAX, put_record, &shadowed));
  assert_true(bytes_equal(buffer_bytes(&expected), buffer_bytes(&shadowed)));
  buffer_free(&batches);
  buffer_free(&expected);
  buffer_free(&shadowed);
}

static void shadow_follows_appends_cuts_and_power_losses(void **state) {
  struct rig *rig = *state;
  struct sim_node *node = sim_cluster_node(rig->a.cluster, 2);
  struct log *log = open_log(node, &rig->a);
  uint64_t seed = 1;
  for (int step = 0; step < STEPS; step++) {
    int64_t choice = test_between(&seed, 0, 19);
    if (choice == 0) {
      sim_node_cut_power(node);
      log_close(log);
      sim_node_start(node);
      log = open_log(node, &rig->a);
    } else if (choice <= 2) {
      int64_t offset = max_i64(0, log_end_offset(log) - test_between(&seed, 0, 26));
      assert_int_equal(log_truncate(log, offset, NULL), ERR_NONE);
    } else if (choice == 3) {
      assert_int_equal(log_sync_now(log, NULL), ERR_NONE);
    } else {
      struct rig_batch batch = rig_send(rig, rig->producer, 1);
      assert_int_equal(log_append_as_leader(log, batch.bytes, 0, &(struct log_appended){0}, NULL),
                       ERR_NONE);
    }
    expect_same_records(rig, node, log);
  }
  log_close(log);
}

static void look_ups_tell_committed_from_stored(void **state) {
  struct rig *rig = *state;
  rig_write(&rig->a);
  struct rig_batch tail = rig_send(rig, rig->producer, -1);
  rig_append(&rig->a, "1", &tail, 2);
  struct sim_node *node = sim_cluster_node(rig->a.cluster, 1);
  struct replica_offsets offsets;
  assert_true(checks_replica_offsets(rig->checks, node, "orders", 0, &offsets));
  assert_true(offsets.start == 0 && offsets.high_watermark == 2 && offsets.log_end == 4);
  assert_false(checks_replica_offsets(rig->checks, node, "orders", 1, &offsets));
  assert_false(checks_replica_offsets(rig->checks, node, "other", 0, &offsets));

  struct buffer records = {0};
  assert_true(checks_read_replica(rig->checks, node, "orders", 0, 3, put_record, &records));
  assert_int_equal(records.size, 3 * (sizeof(int64_t) + HISTORY_STAMP_BYTES));
  buffer_free(&records);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(shadow_follows_appends_cuts_and_power_losses),
      RIG_TEST(look_ups_tell_committed_from_stored),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
