#include "tests/unit/log/log_bench.h"

#include "broker/log/small_file.h"
#include "broker/log/trash.h"

enum { SEGMENT_COUNT = 12, SEED_COUNT = 400 };

static size_t entry_count(const struct log_bench *bench, const char *path) {
  return disk_entry_count(disk_find(bench->node, path));
}

static void empty_trash(struct log_bench *bench) {
  struct trash *trash = trash_new(bench->node->env, SIM_DATA_DIRECTORY);
  world_run_for(bench->world, 10 * SECOND_US);
  trash_free(trash);
}

/* Returns whether the folder came back. */
static bool lose_power_while_deleting(uint64_t seed) {
  struct log_bench *bench = log_bench_create((struct world_options){.seed = seed});
  for (int64_t offset = 0; offset < SEGMENT_COUNT; offset++) {
    assert_int_equal(log_roll(bench->log, NULL), ERR_NONE);
    log_bench_copy(bench, offset, 1, 1);
  }
  log_bench_restart(bench, STOP_CLEANLY);
  size_t file_count = entry_count(bench, BENCH_FOLDER);
  struct trash *trash = trash_new(bench->node->env, SIM_DATA_DIRECTORY);
  assert_int_equal(log_delete(bench->log, trash, NULL), ERR_NONE);
  bench->log = NULL;
  assert_null(disk_find(bench->node, BENCH_FOLDER));
  for (uint64_t step = 0; step < seed % 5 && entry_count(bench, SIM_DATA_DIRECTORY) > 0; step++)
    world_step(bench->world);
  sim_node_cut_power(bench->node);
  trash_free(trash);
  world_run_for(bench->world, MILLISECOND_US);
  sim_node_start(bench->node);

  empty_trash(bench);
  bool is_back = disk_find(bench->node, BENCH_FOLDER) != NULL;
  assert_int_equal(entry_count(bench, SIM_DATA_DIRECTORY), is_back);
  if (is_back)
    assert_int_equal(entry_count(bench, BENCH_FOLDER), file_count);
  log_bench_free(bench);
  return is_back;
}

static void a_power_loss_leaves_a_folder_whole_or_gone(void **state) {
  int back_count = 0;
  for (uint64_t seed = 1; seed <= SEED_COUNT; seed++)
    back_count += lose_power_while_deleting(seed);
  assert_in_range(back_count, 1, SEED_COUNT - 1);
}

static void make_folder(struct log_bench *bench, const char *path) {
  struct env *env = bench->node->env;
  assert_int_equal(env_make_directory(env, path), ERR_NONE);
  assert_int_equal(small_file_write_unsynced(env, path, "f", bytes_of_text("x"), NULL), ERR_NONE);
}

static void leftovers_go_and_topics_of_like_names_stay(void **state) {
  struct log_bench *bench = *state;
  static const char *const KEPT[] = {SIM_DATA_DIRECTORY "/.deleted-0",
                                     SIM_DATA_DIRECTORY "/.deleted.1-0",
                                     SIM_DATA_DIRECTORY "/.deleted.-1"};
  for (size_t i = 0; i < COUNT_OF(KEPT); i++)
    make_folder(bench, KEPT[i]);
  make_folder(bench, SIM_DATA_DIRECTORY "/.deleted");
  make_folder(bench, SIM_DATA_DIRECTORY "/.deleted.0");
  make_folder(bench, SIM_DATA_DIRECTORY "/.deleted.1");
  struct trash *trash = trash_new(bench->node->env, SIM_DATA_DIRECTORY);
  for (int i = 0; i < 3; i++) {
    make_folder(bench, SIM_DATA_DIRECTORY "/again-0");
    assert_int_equal(trash_put(trash, SIM_DATA_DIRECTORY "/again-0"), ERR_NONE);
    world_step(bench->world);
  }
  world_run_for(bench->world, 10 * SECOND_US);
  trash_free(trash);
  for (size_t i = 0; i < COUNT_OF(KEPT); i++)
    assert_int_equal(entry_count(bench, KEPT[i]), 1);
  assert_int_equal(entry_count(bench, SIM_DATA_DIRECTORY), COUNT_OF(KEPT) + 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_power_loss_leaves_a_folder_whole_or_gone),
      LOG_TEST(leftovers_go_and_topics_of_like_names_stay),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
