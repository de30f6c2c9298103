/* One bit of a stored batch is flipped, at each place under its CRC in turn. */
#include "tests/unit/log/log_bench.h"

static struct sim_file *write_three_batches(struct log_bench *bench) {
  for (int64_t offset = 0; offset < 60; offset += 20)
    log_bench_copy(bench, offset, 20, 0);
  log_bench_restart(bench, STOP_CLEANLY);
  return disk_find(bench->node, BENCH_FOLDER "/00000000000000000000.log");
}

/* Whichever byte under a CRC is hit, a reader gets every batch before that one and then an error.
 */
static void no_damaged_batch_is_served_or_passed_over(void **state) {
  struct log_bench *bench = *state;
  struct sim_file *file = write_three_batches(bench);
  size_t size = batch_size(file->contents.data);
  struct buffer scratch = {0};
  for (size_t position = size + BATCH_AT_MAGIC; position < 2 * size; position++) {
    disk_flip_byte(bench->node, file, position);
    struct log_range range = {.limit_offset = 60, .max_bytes = size, .may_block = true};
    struct log_slice found;
    assert_int_equal(log_read(bench->log, &range, &found), ERR_NONE);
    assert_int_equal(log_verify(bench->log, 0, &scratch, &found), ERR_NONE);
    assert_int_equal(found.next_offset, 20);
    for (range.from_offset = 20; range.from_offset < 40; range.from_offset += 19) {
      error_code result = log_read(bench->log, &range, &found);
      if (result == ERR_NONE)
        result = log_verify(bench->log, range.from_offset, &scratch, &found);
      assert_int_equal(result, ERR_CORRUPT_MESSAGE);
    }
    disk_flip_byte(bench->node, file, position);
  }
  buffer_free(&scratch);
}

static void count_report(void *context, int64_t offset) {
  assert_true(offset < 40);
  ++*(int *)context;
}

static void no_lookup_goes_by_a_damaged_header(void **state) {
  struct log_bench *bench = *state;
  struct sim_file *file = write_three_batches(bench);
  size_t size = batch_size(file->contents.data);
  int report_count;
  log_watch_damage(bench->log, (struct log_damage_watcher){count_report, &report_count});
  for (size_t position = size + BATCH_AT_CRC; position < size + BATCH_HEADER_BYTES; position++) {
    report_count = 0;
    disk_flip_byte(bench->node, file, position);
    struct batch_header header;
    struct log_timestamp found;
    assert_int_equal(log_batch_at(bench->log, 20, &header), ERR_CORRUPT_MESSAGE);
    assert_int_equal(log_batch_before(bench->log, 40, &header), ERR_CORRUPT_MESSAGE);
    assert_int_equal(log_find_max_timestamp(bench->log, 60, &bench->codecs, &found),
                     ERR_CORRUPT_MESSAGE);
    assert_int_equal(report_count, 3);
    disk_flip_byte(bench->node, file, position);
  }
}

/* The producers would be worked out from that header. */
static void a_truncation_above_the_damage_leaves_it_to_recovery(void **state) {
  for (size_t at = BATCH_AT_CRC; at < BATCH_HEADER_BYTES; at++) {
    struct log_bench *bench = log_bench_create((struct world_options){.seed = at});
    struct sim_file *file = write_three_batches(bench);
    disk_flip_byte(bench->node, file, batch_size(file->contents.data) + at);
    struct error error;
    assert_int_equal(log_truncate(bench->log, 40, &error), ERR_KAFKA_STORAGE_ERROR);
    log_bench_restart(bench, STOP_BY_CRASH);
    assert_int_equal(log_end_offset(bench->log), 20);
    log_bench_free(bench);
  }
}

static void a_truncation_removes_a_damaged_batch(void **state) {
  struct log_bench *bench = *state;
  struct sim_file *file = write_three_batches(bench);
  disk_flip_byte(bench->node, file, batch_size(file->contents.data) + BATCH_AT_CRC);
  struct error error;
  assert_int_equal(log_truncate(bench->log, 20, &error), ERR_NONE);
  assert_int_equal(log_end_offset(bench->log), 20);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOG_TEST(no_damaged_batch_is_served_or_passed_over),
      LOG_TEST(no_lookup_goes_by_a_damaged_header),
      cmocka_unit_test(a_truncation_above_the_damage_leaves_it_to_recovery),
      LOG_TEST(a_truncation_removes_a_damaged_batch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
