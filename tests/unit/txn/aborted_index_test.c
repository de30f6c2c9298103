/* The last stable offset, and the .txnindex file. The log's property test covers the index's
 * contents under truncation and power loss. */
#include "broker/log/log_transactions.h"
#include "tests/unit/log/log_bench.h"

static void append(struct log_bench *bench, uint8_t *batch) {
  struct log_appended appended;
  assert_int_equal(log_append_as_leader(bench->log, batch, 0, &appended, NULL), ERR_NONE);
}

static void begin(struct log_bench *bench, int64_t id) {
  struct batch_options options = {.has_producer = true, .transactional = true, .producer_id = id};
  append(bench, log_bench_batch(bench, options, 1, 1000));
}

static void end(struct log_bench *bench, int64_t id, bool commit) {
  struct transaction_marker marker = {.producer_id = id, .commit = commit};
  append(bench, batch_build_marker(&bench->builder, marker, 1000));
}

static void a_transaction_is_unstable_until_its_marker_is_committed(void **state) {
  struct log_bench *bench = *state;
  begin(bench, 1);
  begin(bench, 2);
  begin(bench, 3);
  end(bench, 2, true);
  end(bench, 1, false);
  end(bench, 3, true);
  const int64_t expected[] = {0, 0, 0, 0, 0, 2, 6};
  for (int64_t high_watermark = 0; high_watermark <= 6; high_watermark++)
    assert_int_equal(log_last_stable_offset(bench->log, high_watermark), expected[high_watermark]);
}

static void a_restart_leaves_it_unstable(void **state) {
  struct log_bench *bench = *state;
  begin(bench, 1);
  assert_int_equal(log_roll(bench->log, NULL), ERR_NONE);
  begin(bench, 2);
  end(bench, 1, true);
  end(bench, 2, true);
  const int64_t expected[] = {0, 0, 0, 1, 4};
  for (int64_t high_watermark = 0; high_watermark <= 4; high_watermark++) {
    log_bench_restart(bench, STOP_CLEANLY);
    assert_int_equal(log_recall_unsettled(bench->log, high_watermark, NULL), ERR_NONE);
    assert_int_equal(log_last_stable_offset(bench->log, high_watermark), expected[high_watermark]);
  }
}

static void expect_kafkas_entry(struct log_bench *bench) {
  /* Version 0, producer 7, from offset 0 to 2, with offset 1 still open. */
  const uint8_t expected[34] = {[9] = 7, [25] = 2, [33] = 1};
  struct buffer file = {0};
  struct folder folder = {bench->node->env, BENCH_FOLDER};
  assert_int_equal(folder_read(&folder, FILE_ABORTED_INDEX, 0, &file), ERR_NONE);
  assert_true(bytes_equal(buffer_bytes(&file), (struct bytes){expected, sizeof expected}));
  buffer_free(&file);
}

static void a_damaged_file_is_rebuilt_in_kafkas_layout(void **state) {
  struct log_bench *bench = *state;
  begin(bench, 7);
  begin(bench, 8);
  end(bench, 7, false);
  assert_int_equal(log_roll(bench->log, NULL), ERR_NONE);
  end(bench, 8, true);
  for (size_t size = 0; size <= 34; size += 17) {
    log_bench_stop(bench, STOP_CLEANLY);
    expect_kafkas_entry(bench);
    struct folder folder = {bench->node->env, BENCH_FOLDER};
    struct bytes zeros = {(const uint8_t[34]){0}, size};
    assert_int_equal(folder_write(&folder, FILE_ABORTED_INDEX, 0, zeros), ERR_NONE);
    log_bench_open(bench);
    expect_kafkas_entry(bench);
  }
}

static void a_lost_file_or_entry_or_bit_hides_no_abort(void **state) {
  struct log_bench *bench = *state;
  for (int64_t id = 1; id <= 2; id++) {
    begin(bench, id);
    end(bench, id, false);
  }
  assert_int_equal(log_roll(bench->log, NULL), ERR_NONE);
  enum { LOST_ENTRY, FLIPPED_BIT, LOST_FILE, LOST_BOTH_FILES };
  for (int damage = LOST_ENTRY; damage <= LOST_BOTH_FILES; damage++) {
    log_bench_stop(bench, STOP_CLEANLY);
    struct folder folder = {bench->node->env, BENCH_FOLDER};
    struct buffer file = {0};
    assert_int_equal(folder_read(&folder, FILE_ABORTED_INDEX, 0, &file), ERR_NONE);
    file.size /= damage == LOST_ENTRY ? 2 : 1;
    file.data[9] ^= damage == FLIPPED_BIT ? 4 : 0;
    assert_int_equal(folder_write(&folder, FILE_ABORTED_INDEX, 0, buffer_bytes(&file)), ERR_NONE);
    buffer_free(&file);
    if (damage >= LOST_FILE)
      assert_int_equal(folder_remove(&folder, FILE_ABORTED_INDEX, 0), ERR_NONE);
    if (damage == LOST_BOTH_FILES)
      assert_int_equal(folder_remove(&folder, FILE_ABORTED_CHECKSUM, 0), ERR_NONE);
    log_bench_open(bench);
    struct aborted_index found = {0};
    log_collect_aborted(bench->log, 0, 4, &found);
    assert_int_equal(found.entries.count, 2);
    assert_int_equal(found.entries.items[0].producer_id, 1);
    aborted_index_free(&found);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOG_TEST(a_transaction_is_unstable_until_its_marker_is_committed),
      LOG_TEST(a_restart_leaves_it_unstable),
      LOG_TEST(a_lost_file_or_entry_or_bit_hides_no_abort),
      LOG_TEST(a_damaged_file_is_rebuilt_in_kafkas_layout),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
