#include <stdio.h>
#include <unistd.h>

#include "sim/world/observer.h"
#include "tests/unit/sim/world/peers.h"
#include "tests/unit/test.h"

enum { SEEDS = 200 };

static struct world *world;
static struct sim_node *node;
static struct env *env;

static void begin(uint64_t seed) {
  world = world_create(&(struct world_options){.seed = seed});
  node = start_bare_node(world, "n", NULL);
  env = node->env;
}

static struct env_file *open_file(const char *path) {
  struct env_file *file;
  assert_int_equal(env_file_open(env, path, OPEN_OR_CREATE, &file), ERR_NONE);
  return file;
}

static void append(struct env_file *file, const char *text) {
  assert_int_equal(env_file_append(env, file, bytes_of_text(text)), ERR_NONE);
}

static struct env_file *durable_file(const char *path, const char *text) {
  struct env_file *file = open_file(path);
  append(file, text);
  env_file_sync_now(env, file);
  env_sync_directory_now(env, "/data");
  return file;
}

static void cycle_power(void) {
  sim_node_cut_power(node);
  sim_node_start(node);
}

static bool holds(const char *path, const char *text) {
  const struct sim_file *file = disk_find(node, path);
  return file && bytes_equal(buffer_bytes(&file->contents), bytes_of_text(text));
}

static void note_result(void *context, error_code result) {
  *(error_code *)context = result;
}

static void files_behave_as_env_says(void **state) {
  begin(1);
  struct env_file *file;
  assert_int_equal(env_file_open(env, "/data/f", OPEN_EXISTING, &file), ERR_FILE_NOT_FOUND);
  assert_int_equal(env_file_open(env, "/data/x/f", OPEN_EMPTY, &file), ERR_FILE_NOT_FOUND);
  assert_int_equal(env_make_directory(env, "/data/x/y/"), ERR_NONE);
  file = open_file("/data/x/b");
  append(file, "hello");
  assert_int_equal(env_make_directory(env, "/data/x/b/c"), ERR_KAFKA_STORAGE_ERROR);
  assert_int_equal(env_rename(env, "/data/x", "/data/x/y/z"), ERR_KAFKA_STORAGE_ERROR);
  assert_int_equal(env_rename(env, "/data/x/b", "/data/x/y"), ERR_KAFKA_STORAGE_ERROR);
  assert_string_equal(env_file_error(env), "Is a directory");
  assert_int_equal(env_rename(env, "/data/x", "/data/w"), ERR_NONE);
  struct text_list names;
  assert_int_equal(env_list_directory(env, "/data/w", &names), ERR_NONE);
  assert_int_equal(names.count, 2);
  assert_string_equal(names.items[0], "b");
  text_list_free(&names);
  assert_int_equal(env_remove(env, "/data/w"), ERR_NONE);
  assert_int_equal(env_remove(env, "/data/w"), ERR_FILE_NOT_FOUND);
  char text[5] = "";
  assert_int_equal(env_file_read(env, file, 1, text, 4), ERR_NONE);
  assert_string_equal(text, "ello");
  assert_int_equal(env_file_read(env, file, 2, text, 4), ERR_KAFKA_STORAGE_ERROR);
  world_free(world);
}

static void a_large_file_keeps_its_bytes_as_it_grows_and_through_a_power_loss(void **state) {
  struct buffer text = {0};
  for (int i = 0; text.size < 3 * (size_t)DISK_MAPPED_BYTES; i++)
    buffer_printf(&text, "%d,", i);
  size_t undone_truncations = 0;
  for (uint64_t seed = 0; seed < 10; seed++) {
    begin(seed);
    struct env_file *file = durable_file("/data/f", "");
    size_t step = seed == 0 ? text.size : 1000 * seed;
    for (size_t at = 0; at < text.size; at += step)
      env_file_append(env, file, (struct bytes){text.data + at, min_size(step, text.size - at)});
    assert_true(holds("/data/f", buffer_text(&text)));
    env_file_sync_now(env, file);
    env_file_truncate(env, file, 2);
    cycle_power();
    undone_truncations += holds("/data/f", buffer_text(&text));
    world_free(world);
  }
  assert_true(undone_truncations > 0);
  buffer_free(&text);
}

static void a_crash_keeps_the_cache_and_age_makes_it_durable(void **state) {
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    begin(seed);
    append(open_file("/data/f"), "cached");
    sim_node_crash(node);
    assert_true(holds("/data/f", "cached"));
    world_run_for(world, 30 * SECOND_US);
    cycle_power();
    assert_true(holds("/data/f", "cached"));
    world_free(world);
  }
}

static void a_power_loss_tears_only_what_was_not_synced(void **state) {
  static const char WRITTEN[] = "safe,synced,at risk of any harm";
  enum { SAFE_BYTES = 12 };
  enum { DROPPED = 1, KEPT = 2, PARTIAL = 4, ZEROS = 8, GARBAGE = 16 };
  unsigned seen = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    begin(seed);
    struct env_file *file = durable_file("/data/f", "safe,");
    append(file, "synced,");
    error_code result = ERR_UNKNOWN_SERVER_ERROR;
    struct env_job job = {.done = note_result, .context = &result};
    env_file_sync(env, file, &job);
    append(file, WRITTEN + SAFE_BYTES);
    world_run(world);
    assert_int_equal(result, ERR_NONE);
    cycle_power();
    const struct buffer *left = &disk_find(node, "/data/f")->contents;
    assert_in_range(left->size, SAFE_BYTES, strlen(WRITTEN));
    assert_memory_equal(left->data, WRITTEN, SAFE_BYTES);
    if (memcmp(left->data, WRITTEN, left->size) != 0)
      seen |= left->data[left->size - 1] ? GARBAGE : ZEROS;
    else
      seen |= left->size == SAFE_BYTES ? DROPPED : holds("/data/f", WRITTEN) ? KEPT : PARTIAL;
    world_free(world);
  }
  assert_int_equal(seen, DROPPED | KEPT | PARTIAL | ZEROS | GARBAGE);
}

static void an_unfinished_sync_promises_nothing(void **state) {
  int undone = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    begin(seed);
    struct env_file *file = durable_file("/data/f", "head,tail");
    env_file_truncate(env, file, 7);
    env_file_truncate(env, file, 5);
    struct env_job job = {0};
    env_file_sync(env, file, &job);
    cycle_power();
    assert_false(env_job_is_running(&job));
    assert_int_equal(world_run(world), WORLD_IDLE);
    assert_true(holds("/data/f", "head,tail") || holds("/data/f", "head,"));
    undone += holds("/data/f", "head,tail");
    world_free(world);
  }
  assert_in_range(undone, 1, SEEDS - 1);
}

static int replacements_that_survive(bool syncs_directory) {
  int count = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    begin(seed);
    durable_file("/data/f", "old");
    struct env_file *file = open_file("/data/f.tmp");
    append(file, "new");
    env_file_sync_now(env, file);
    env_rename(env, "/data/f.tmp", "/data/f");
    error_code result;
    struct env_job job = {.done = note_result, .context = &result};
    env_sync_directory(env, syncs_directory ? "/data" : "/", &job);
    world_run(world);
    cycle_power();
    assert_true(holds("/data/f", "old") || holds("/data/f", "new"));
    count += holds("/data/f", "new");
    world_free(world);
  }
  return count;
}

static void a_rename_is_atomic_and_durable_with_its_directory(void **state) {
  assert_in_range(replacements_that_survive(false), 1, SEEDS - 1);
  assert_int_equal(replacements_that_survive(true), SEEDS);
}

static void old_data_must_be_fetched_from_the_disk(void **state) {
  begin(1);
  struct env_file *file = durable_file("/data/f", "old");
  assert_true(env_file_is_cached(env, file, 0, 3));
  world_run_for(world, 600 * SECOND_US);
  append(file, "new");
  assert_true(env_file_is_cached(env, file, 3, 3));
  assert_false(env_file_is_cached(env, file, 0, 6));
  error_code result;
  struct env_job job = {.done = note_result, .context = &result};
  env_file_prefetch(env, file, 0, 6, &job);
  world_run(world);
  for (int i = 0; i < 10000; i++)
    assert_true(env_file_is_cached(env, file, 0, 6));
  cycle_power();
  assert_false(env_file_is_cached(env, open_file("/data/f"), 0, 3));
  world_free(world);
}

/* ---- An observer can keep a true copy of every file from what it is told ---- */

struct copy {
  char *path;
  struct buffer contents;
};

static void copy_change(void *context, struct sim_node *where, const struct disk_change *change) {
  size_t *copies = context;
  struct sim_file *file = change->file;
  if (change->kind == DISK_CREATED) {
    assert_null(file->user);
    file->user = NEW(struct copy);
    ++*copies;
  }
  struct copy *copy = file->user;
  if (change->kind == DISK_CREATED || change->kind == DISK_RENAMED) {
    free(copy->path);
    copy->path = disk_path(file);
  }
  if (change->kind == DISK_APPENDED)
    buffer_put(&copy->contents, change->bytes.data, change->bytes.size);
  if (change->kind == DISK_TRUNCATED || change->kind == DISK_TORN)
    copy->contents.size = (size_t)change->position;
  if ((change->kind == DISK_CREATED || change->kind == DISK_TORN) && file->contents.size > 0)
    buffer_put(&copy->contents, file->contents.data + change->position,
               file->contents.size - (size_t)change->position);
  if (change->kind == DISK_REMOVED) {
    buffer_free(&copy->contents);
    free(copy->path);
    free(copy);
    file->user = NULL;
    --*copies;
  }
}

static size_t check_copies(const struct sim_file *file) {
  size_t count = 0;
  for (size_t i = 0; i < disk_entry_count(file); i++)
    count += check_copies(disk_entry(file, i));
  if (file->is_directory)
    return count;
  const struct copy *copy = file->user;
  assert_ptr_equal(disk_find(node, copy->path), file);
  assert_true(bytes_equal(buffer_bytes(&copy->contents), buffer_bytes(&file->contents)));
  return 1;
}

static const char *any_path(uint64_t *seed) {
  static const char *const PATHS[] = {"/data",     "/data/a",   "/data/b",     "/data/a/a",
                                      "/data/a/b", "/data/b/a", "/data/b/a/a", "/data/c"};
  return PATHS[test_between(seed, 1, COUNT_OF(PATHS) * 4) % (int64_t)COUNT_OF(PATHS)];
}

static void change_at_random(uint64_t *seed) {
  const char *path = any_path(seed);
  int64_t action = test_between(seed, 0, 11);
  struct env_file *file;
  if (action < 5 && !env_file_open(env, path, action ? OPEN_OR_CREATE : OPEN_EMPTY, &file)) {
    append(file, path);
    if (action == 1)
      env_file_sync_now(env, file);
    if (action == 2)
      env_file_truncate(env, file, test_between(seed, 0, env_file_size(env, file)));
    env_file_close(env, file);
  } else if (action < 7) {
    env_make_directory(env, path);
  } else if (action < 10) {
    env_rename(env, path, any_path(seed));
  } else if (action == 10) {
    env_remove(env, path);
  } else {
    env_sync_directory_now(env, path);
  }
}

static void observers_hear_of_every_change(void **state) {
  for (uint64_t run = 0; run < SEEDS; run++) {
    begin(run);
    size_t copies = 0;
    struct world_observer observer = {&copies, .on_disk = copy_change};
    world_observe(world, &observer);
    for (uint64_t step = 0, seed = run; step < 300; step++) {
      change_at_random(&seed);
      world_run_for(world, test_between(&seed, 0, 2 * SECOND_US));
      if (test_between(&seed, 0, 25) == 0)
        cycle_power();
      assert_int_equal(check_copies(disk_find(node, "/")), copies);
    }
    env_remove(env, "/data");
    world_free(world);
  }
}

static void a_data_folder_is_exported(void **state) {
  begin(1);
  env_make_directory(env, "/data/t-0");
  append(open_file("/data/t-0/log"), "bytes");
  char folder[] = "disk_test_XXXXXX";
  assert_non_null(mkdtemp(folder));
  assert_int_equal(chdir(folder), 0);
  struct error error;
  assert_int_equal(disk_export(node, "A/1", &error), ERR_NONE);
  char text[8] = "";
  FILE *stream = fopen("A/1/t-0/log", "rb");
  assert_int_equal(fread(text, 1, sizeof text, stream), 5);
  assert_int_equal(fclose(stream), 0);
  assert_string_equal(text, "bytes");
  assert_int_not_equal(disk_export(node, "A/1/t-0/log/under", &error), ERR_NONE);
  assert_string_equal(error.message, "cannot make the folder A/1/t-0/log/under: Not a directory");
  assert_false(remove("A/1/t-0/log") || remove("A/1/t-0") || remove("A/1") || remove("A") ||
               chdir("..") || remove(folder));
  world_free(world);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(files_behave_as_env_says),
      cmocka_unit_test(a_large_file_keeps_its_bytes_as_it_grows_and_through_a_power_loss),
      cmocka_unit_test(a_crash_keeps_the_cache_and_age_makes_it_durable),
      cmocka_unit_test(a_power_loss_tears_only_what_was_not_synced),
      cmocka_unit_test(an_unfinished_sync_promises_nothing),
      cmocka_unit_test(a_rename_is_atomic_and_durable_with_its_directory),
      cmocka_unit_test(old_data_must_be_fetched_from_the_disk),
      cmocka_unit_test(observers_hear_of_every_change),
      cmocka_unit_test(a_data_folder_is_exported),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
