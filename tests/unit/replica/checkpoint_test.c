/* The high watermark's file, as an earlier version or a power loss may have left it. */
#include "tests/unit/log/log_bench.h"

#include "broker/log/small_file.h"
#include "broker/replica/checkpoint.h"

static const char FILE_NAME[] = "high-watermark-checkpoint";

/* Earlier versions replaced the whole file by one such entry. */
#define ENTRY_OF_17 "17\n1\n-1\n#crc32c=743178f8\n"

static void leave_file(struct log_bench *bench, struct bytes contents) {
  assert_int_equal(
      small_file_write_unsynced(bench->node->env, BENCH_FOLDER, FILE_NAME, contents, NULL),
      ERR_NONE);
}

/* One life of a broker, which stops cleanly at `offset`. Returns where it began. */
static int64_t load_then_store(struct log_bench *bench, int64_t offset) {
  struct replicas replicas = {.env = bench->node->env};
  struct partition partition = {.replicas = &replicas,
                                .status = {.log = bench->log, .high_watermark = offset}};
  int64_t loaded = checkpoint_load(&partition);
  work_queue_add(&partition, QUEUE_CHECKPOINTS);
  checkpoint_write_all(&replicas);
  return loaded;
}

static void the_file_of_an_earlier_version_loads_and_goes_on(void **state) {
  struct log_bench *bench = *state;
  log_bench_copy(bench, 0, 1000, 1);
  leave_file(bench, bytes_of_text(ENTRY_OF_17));
  for (int64_t offset = 17; offset < 1000; offset++)
    assert_int_equal(load_then_store(bench, offset + 1), offset);
}

static void a_torn_entry_spoils_neither_the_one_before_nor_the_next(void **state) {
  struct log_bench *bench = *state;
  log_bench_copy(bench, 0, 30, 1);
  static const char TWO_ENTRIES[] = ENTRY_OF_17 ENTRY_OF_17;
  for (size_t size = 0; size < sizeof TWO_ENTRIES; size++) {
    leave_file(bench, (struct bytes){(const uint8_t *)TWO_ENTRIES, size});
    assert_int_equal(load_then_store(bench, 25), size < strlen(ENTRY_OF_17) ? 0 : 17);
    assert_int_equal(load_then_store(bench, 30), 25);
  }
}

/* Some file systems make a file's size durable before its bytes. */
static void zeros_at_the_end_are_dropped(void **state) {
  struct log_bench *bench = *state;
  log_bench_copy(bench, 0, 30, 1);
  static const uint8_t PADDED[100] = ENTRY_OF_17;
  leave_file(bench, (struct bytes){PADDED, sizeof PADDED});
  assert_int_equal(load_then_store(bench, 25), 17);
  assert_int_equal(load_then_store(bench, 30), 25);
}

static void a_changed_entry_is_not_believed(void **state) {
  struct log_bench *bench = *state;
  log_bench_copy(bench, 0, 30, 1);
  leave_file(bench, bytes_of_text(ENTRY_OF_17 "27\n1\n-1\n#crc32c=743178f8\n"));
  assert_int_equal(load_then_store(bench, 30), 17);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOG_TEST(the_file_of_an_earlier_version_loads_and_goes_on),
      LOG_TEST(a_torn_entry_spoils_neither_the_one_before_nor_the_next),
      LOG_TEST(zeros_at_the_end_are_dropped),
      LOG_TEST(a_changed_entry_is_not_believed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
