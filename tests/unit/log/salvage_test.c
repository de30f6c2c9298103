#include "tests/unit/log/log_bench.h"

#include "broker/log/log_salvage.h"
#include "broker/log/salvage_store.h"

enum { BATCH_COUNT = 12, BATCHES_PER_SEGMENT = 3, RECORDS = 2, END = BATCH_COUNT * RECORDS };

static struct log_salvage salvage_at(int64_t cut_offset) {
  return (struct log_salvage){.key = {"orders", .cut_epoch = 7},
                              .mirror_name = "m",
                              .cut_offset = cut_offset,
                              .end_offset = END,
                              .last_epoch = 1};
}

static struct log_bench *filled_bench(uint64_t seed) {
  struct log_bench *bench = log_bench_create((struct world_options){.seed = seed});
  for (int64_t i = 0; i < BATCH_COUNT; i++) {
    if (i % BATCHES_PER_SEGMENT == 0)
      assert_int_equal(log_roll(bench->log, NULL), ERR_NONE);
    log_bench_copy(bench, i * RECORDS, RECORDS, 1);
  }
  log_bench_sync(bench);
  return bench;
}

static error_code cut(struct log_bench *bench, int64_t offset) {
  struct log_salvage salvage = salvage_at(offset);
  error_code result = log_salvage(bench->log, &salvage, NULL);
  return result != ERR_NONE ? result : log_truncate(bench->log, offset, NULL);
}

static struct salvage_store store_of(const struct log_bench *bench) {
  return (struct salvage_store){bench->node->env, SIM_DATA_DIRECTORY};
}

/* A batch a page. Gives the first failure. */
static error_code read_all(struct log_bench *bench, int64_t offset) {
  struct read_salvage_copy_request request = {salvage_at(offset).key, .max_bytes = 1};
  struct arena arena = {0};
  struct salvage_page page = {0};
  error_code result = ERR_NONE;
  while (!page.is_last &&
         !(result = salvage_store_read(store_of(bench), &request, &arena, &page, NULL))) {
    for (const uint8_t *batch; page.batches.size > 0 && (batch = batch_next(&page.batches));
         offset += RECORDS)
      assert_int_equal(batch_base_offset(batch), offset);
    request.place = page.next;
  }
  assert_true(result != ERR_NONE || offset == END);
  arena_free(&arena);
  return result;
}

static bool is_complete(struct log_bench *bench) {
  struct arena arena = {0};
  salvage_copies copies = {0};
  assert_int_equal(salvage_store_list(store_of(bench), &arena, &copies), ERR_NONE);
  assert_int_equal(copies.count, 1);
  bool answer = copies.count == 1 && copies.items->is_complete;
  free(copies.items);
  arena_free(&arena);
  return answer;
}

static void expect_repeat_to_finish(struct log_bench *bench, int64_t offset) {
  assert_int_equal(cut(bench, offset), ERR_NONE);
  log_bench_restart(bench, STOP_BY_POWER_LOSS);
  assert_int_equal(log_end_offset(bench->log), offset);
  assert_true(is_complete(bench));
  assert_int_equal(read_all(bench, offset), ERR_NONE);
}

/* At the start, inside a segment, between two, and in the last. */
static const int64_t CUTS[] = {0, 2, 12, 22};

static void a_cut_can_be_repeated_after_any_write(void **state) {
  for (size_t i = 0; i < COUNT_OF(CUTS) * 4; i++) {
    int64_t offset = CUTS[i % COUNT_OF(CUTS)];
    bool was_reached = true;
    for (int64_t writes = 1; was_reached; writes++) {
      struct log_bench *bench = filled_bench(i * 1000 + (uint64_t)writes);
      bench->allows_fatal = true;
      bench->writes_until_crash = writes;
      (void)cut(bench, offset);
      was_reached = bench->writes_until_crash == 0;
      assert_true(was_reached || writes > 5);
      bench->writes_until_crash = 0;
      log_bench_restart(bench, i < COUNT_OF(CUTS) ? STOP_BY_CRASH : STOP_BY_POWER_LOSS);
      expect_repeat_to_finish(bench, offset);
      log_bench_free(bench);
    }
  }
}

static void a_cut_can_be_repeated_after_any_failed_call(void **state) {
  for (size_t i = 0; i < COUNT_OF(CUTS); i++) {
    bool was_reached = true;
    for (uint64_t call = 1; was_reached; call++) {
      struct log_bench *bench = filled_bench(call);
      uint64_t failing_call = disk_call_count(bench->node) + call;
      bench->allows_fatal = true;
      disk_set_trouble(bench->node, (struct disk_trouble){.failing_call = failing_call});
      (void)cut(bench, CUTS[i]);
      was_reached = disk_call_count(bench->node) >= failing_call;
      disk_set_trouble(bench->node, (struct disk_trouble){0});
      log_bench_restart(bench, call % 2 ? STOP_BY_CRASH : STOP_BY_POWER_LOSS);
      expect_repeat_to_finish(bench, CUTS[i]);
      log_bench_free(bench);
    }
  }
}

static struct sim_file *find_salvaged(const struct log_bench *bench, const char *name) {
  struct log_salvage salvage = salvage_at(0);
  char *folder = salvage_path(SIM_DATA_DIRECTORY, &salvage.key);
  char *path = text_format("%s/%s", folder, name);
  struct sim_file *file = disk_find(bench->node, path);
  free(path);
  free(folder);
  return file;
}

static void whole_segments_are_moved_and_damage_is_noticed(void **state) {
  struct log_bench *bench = filled_bench(1);
  struct sim_file *segment = disk_find(bench->node, BENCH_FOLDER "/00000000000000000006.log");
  assert_int_equal(cut(bench, 2), ERR_NONE);
  assert_ptr_equal(find_salvaged(bench, "00000000000000000006.log"), segment);

  disk_flip_byte(bench->node, segment, BATCH_HEADER_BYTES + 2);
  assert_int_equal(read_all(bench, 2), ERR_CORRUPT_MESSAGE);
  char *path = disk_path(segment);
  assert_int_equal(env_remove(bench->node->env, path), ERR_NONE);
  free(path);
  assert_false(is_complete(bench));
  log_bench_free(bench);
}

static void a_full_disk_leaves_the_log_whole(void **state) {
  struct log_bench *bench = filled_bench(1);
  struct log_salvage salvage = salvage_at(2);
  struct error error;
  disk_set_trouble(bench->node, (struct disk_trouble){.is_full = true});
  assert_int_equal(log_salvage(bench->log, &salvage, &error), ERR_KAFKA_STORAGE_ERROR);
  assert_non_null(strstr(error.message, "No space left"));
  disk_set_trouble(bench->node, (struct disk_trouble){0});
  log_bench_restart(bench, STOP_BY_CRASH);
  assert_int_equal(log_end_offset(bench->log), END);
  log_bench_free(bench);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_cut_can_be_repeated_after_any_write),
      cmocka_unit_test(a_cut_can_be_repeated_after_any_failed_call),
      cmocka_unit_test(whole_segments_are_moved_and_damage_is_noticed),
      cmocka_unit_test(a_full_disk_leaves_the_log_whole),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
