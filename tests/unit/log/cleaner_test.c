/* Random keyed histories are compacted while the disk fails, the process crashes or the power goes.
 * Whatever happens, a reader of committed records arrives at the same state, and at the end. */
#include "broker/log/log_cleaner.h"
#include "broker/log/log_transactions.h"
#include "tests/unit/log/log_bench.h"

enum { KEY_COUNT = 8, PRODUCER_COUNT = 2, NO_VALUE = -1, SEED_COUNT = 150 };

struct table {
  int64_t values[KEY_COUNT]; /* each value is its own offset */
};

struct story {
  struct log_bench *bench;
  uint64_t seed;
  struct table expected;
  int64_t end_offset;
  int32_t epoch;
  int32_t sequences[PRODUCER_COUNT];
  int completions;
  bool has_failed;
};

static int64_t draw(struct story *story, int64_t low, int64_t high) {
  return test_between(&story->seed, low, high);
}

static void append(struct story *story, uint8_t *batch) {
  struct log_appended appended;
  story->epoch += draw(story, 0, 9) == 0;
  assert_int_equal(log_append_as_leader(story->bench->log, batch, story->epoch, &appended, NULL),
                   0);
  story->end_offset = appended.last_offset + 1;
}

/* A record's timestamp is its offset too. */
static void write_records(struct story *story, struct batch_options options, bool counts) {
  struct batch_builder *builder = &story->bench->builder;
  options.compression = (enum compression)draw(story, COMPRESSION_NONE, COMPRESSION_LZ4);
  batch_builder_begin(builder, options);
  int64_t end_offset = story->end_offset + draw(story, 1, 4);
  for (int64_t offset = story->end_offset; offset < end_offset; offset++) {
    uint8_t key = (uint8_t)draw(story, 0, KEY_COUNT - 1);
    uint8_t value[8];
    store_i64(value, offset);
    bool is_tombstone = draw(story, 0, 3) == 0;
    batch_builder_add(builder, offset, (struct bytes){&key, 1},
                      is_tombstone ? (struct bytes){0} : (struct bytes){value, sizeof value});
    if (counts)
      story->expected.values[key] = is_tombstone ? NO_VALUE : offset;
  }
  append(story, batch_builder_finish(builder, &story->bench->codecs));
}

/* Plain batches fall between a transaction's own, so that it spans segments. */
static void write_transaction(struct story *story) {
  int64_t id = draw(story, 0, PRODUCER_COUNT - 1);
  bool commits = draw(story, 0, 1);
  for (int64_t left = draw(story, 1, 3); left > 0; left--) {
    int64_t before = story->end_offset;
    write_records(story,
                  (struct batch_options){.has_producer = true,
                                         .transactional = true,
                                         .producer_id = id,
                                         .base_sequence = story->sequences[id]},
                  commits);
    story->sequences[id] += (int32_t)(story->end_offset - before);
    if (draw(story, 0, 1))
      write_records(story, (struct batch_options){0}, true);
  }
  struct transaction_marker marker = {.producer_id = id, .commit = commits};
  append(story, batch_build_marker(&story->bench->builder, marker, 0));
}

static void write_some(struct story *story) {
  for (int64_t left = draw(story, 2, 8); left > 0; left--) {
    if (draw(story, 0, 2) == 0)
      write_transaction(story);
    else
      write_records(story, (struct batch_options){0}, true);
  }
  log_bench_sync(story->bench);
}

/* ---- Reading, as a client does: an aborted transaction lasts until its marker is seen ---- */

static bool is_withheld(struct aborted_index *aborted, const uint8_t *batch) {
  for (size_t i = 0; i < aborted->entries.count; i++) {
    struct aborted_transaction *entry = &aborted->entries.items[i];
    if (entry->producer_id != batch_producer_id(batch) ||
        entry->first_offset > batch_last_offset(batch))
      continue;
    if (batch_control_type(batch, NULL) == CONTROL_ABORT)
      entry->first_offset = INT64_MAX;
    return true;
  }
  return batch_is_control(batch);
}

/* Returns how many records it read. */
static int apply(struct story *story, const uint8_t *batch, struct table *table) {
  struct record_reader reader = record_reader_of(batch, &story->bench->codecs);
  int count = 0;
  for (struct record record; record_next(&reader, &record); count++) {
    assert_int_equal(record.timestamp, record.offset);
    table->values[record.key.data[0]] = record.value.data ? load_i64(record.value.data) : NO_VALUE;
    struct log_timestamp found;
    struct codecs codecs = {0};
    assert_int_equal(
        log_find_timestamp(story->bench->log, record.timestamp, INT64_MAX, &codecs, &found), 0);
    assert_int_equal(found.offset, record.offset);
    codecs_free(&codecs);
  }
  assert_int_equal(reader.error, ERR_NONE);
  return count;
}

static int expect_state(struct story *story) {
  struct log *log = story->bench->log;
  struct buffer batches = {0};
  struct aborted_index aborted = {0};
  int64_t position;
  struct log_range all = {.limit_offset = INT64_MAX, .max_bytes = INT32_MAX};
  assert_int_equal(log_read_batches(log, &all, &batches, &position), ERR_NONE);
  assert_int_equal(position, story->end_offset);
  assert_int_equal(log_last_stable_offset(log, position), position);
  log_collect_aborted(log, 0, position, &aborted);
  struct table table;
  memset(&table, NO_VALUE, sizeof table);
  int count = 0;
  struct bytes run = buffer_bytes(&batches);
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    assert_true(batch_crc_is_valid(batch));
    assert_int_equal(log_epoch_at(log, batch_base_offset(batch)), batch_leader_epoch(batch));
    count += is_withheld(&aborted, batch) ? 0 : apply(story, batch, &table);
  }
  assert_memory_equal(&table, &story->expected, sizeof table);
  aborted_index_free(&aborted);
  buffer_free(&batches);
  return count;
}

/* ---- Cleaning ---- */

static void on_cleaned(void *context, error_code result) {
  struct story *story = context;
  story->completions++;
  story->has_failed |= result != ERR_NONE;
}

/* Runs a pass until it ends or the node does. */
static void clean(struct story *story, size_t map_bytes) {
  struct log_bench *bench = story->bench;
  story->completions = 0;
  log_clean(bench->log, &(struct log_cleaning){.limit_offset = story->end_offset,
                                               .cleaned_everywhere = INT64_MAX,
                                               .map_bytes = map_bytes,
                                               .step_bytes = 300,
                                               .codecs = &bench->codecs,
                                               .done = on_cleaned,
                                               .context = story});
  while (story->completions == 0 && bench->node->state == NODE_UP)
    assert_int_equal(world_step(bench->world), WORLD_RUNNING);
}

static void expect_only_last_values(struct story *story) {
  for (int pass = 0; pass < 3; pass++)
    clean(story, SIZE_MAX);
  int live_count = 0;
  for (size_t key = 0; key < KEY_COUNT; key++)
    live_count += story->expected.values[key] != NO_VALUE;
  assert_int_equal(expect_state(story), live_count);
  assert_int_equal(log_cleaned_offset(story->bench->log), story->end_offset);
}

static void begin_story(struct story *story, uint64_t seed) {
  *story =
      (struct story){.bench = log_bench_create((struct world_options){.seed = seed}), .seed = seed};
  memset(&story->expected, NO_VALUE, sizeof story->expected);
  story->bench->options.config.segment_bytes = 500;
  log_configure(story->bench->log, story->bench->options.config);
}

static void passes_outlast_crashes_and_power_losses(void **state) {
  int interrupted_count = 0;
  for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
    struct story story;
    begin_story(&story, seed);
    for (int round = 0; round < 5; round++) {
      write_some(&story);
      story.bench->writes_until_crash = draw(&story, 0, 60);
      clean(&story, draw(&story, 0, 3) ? SIZE_MAX : 300);
      interrupted_count += story.completions == 0;
      story.bench->writes_until_crash = 0;
      if (story.bench->node->state != NODE_UP || draw(&story, 0, 2) == 0)
        log_bench_restart(story.bench, draw(&story, 0, 1) ? STOP_BY_CRASH : STOP_BY_POWER_LOSS);
      expect_state(&story);
    }
    expect_only_last_values(&story);
    log_bench_free(story.bench);
  }
  assert_true(interrupted_count > SEED_COUNT);
}

/* ---- A failing disk ---- */

static void on_synced(void *context, error_code result) {
  *(error_code *)context = result;
}

/* Appends, rolls, syncs, cleans, truncates and recovers, up to the first failure. */
static void use_every_call(struct story *story) {
  struct log_bench *bench = story->bench;
  clean(story, SIZE_MAX);
  struct log_appended appended;
  uint8_t *unacknowledged = log_bench_batch(bench, (struct batch_options){0}, 60, 0);
  if (story->has_failed || bench->node->state != NODE_UP ||
      log_append_as_leader(bench->log, unacknowledged, story->epoch, &appended, NULL))
    return;
  error_code result = ERR_REQUEST_TIMED_OUT;
  struct log_job job = {.done = on_synced, .context = &result};
  log_sync(bench->log, &job);
  while (result == ERR_REQUEST_TIMED_OUT && bench->node->state == NODE_UP)
    world_step(bench->world);
  log_job_cancel(&job);
  if (result || log_truncate(bench->log, story->end_offset, NULL))
    return;
  log_bench_stop(bench, STOP_BY_CRASH);
  if (!log_open(bench->node->env, &bench->options, &bench->log, NULL))
    (void)log_sync_now(bench->log, NULL);
}

static void each_disk_call_fails_in_turn(void **state) {
  uint64_t call = 1;
  for (bool was_reached = true; was_reached; call++) {
    struct story story;
    begin_story(&story, 7);
    struct log_bench *bench = story.bench;
    write_some(&story);
    write_some(&story);
    uint64_t failing_call = disk_call_count(bench->node) + call;
    bench->allows_fatal = true;
    disk_set_trouble(bench->node, (struct disk_trouble){.failing_call = failing_call});
    use_every_call(&story);
    was_reached = disk_call_count(bench->node) >= failing_call;
    disk_set_trouble(bench->node, (struct disk_trouble){0});
    log_bench_restart(bench, call % 2 ? STOP_BY_CRASH : STOP_BY_POWER_LOSS);
    assert_int_equal(log_truncate(bench->log, story.end_offset, NULL), ERR_NONE);
    expect_state(&story);
    expect_only_last_values(&story);
    log_bench_free(bench);
  }
  assert_true(call > 100);
}

/* ---- Those who use the log meanwhile ---- */

static void a_truncation_may_come_at_any_step(void **state) {
  for (int steps = 0, completions = 0; completions == 0; steps++) {
    struct story story;
    begin_story(&story, 11);
    struct log_bench *bench = story.bench;
    write_some(&story);
    log_bench_copy(bench, story.end_offset, 2, story.epoch);
    log_clean(bench->log, &(struct log_cleaning){.limit_offset = story.end_offset,
                                                 .map_bytes = SIZE_MAX,
                                                 .codecs = &bench->codecs,
                                                 .done = on_cleaned,
                                                 .context = &story});
    for (int i = 0; i < steps && story.completions == 0; i++)
      world_step(bench->world);
    completions = story.completions;
    assert_int_equal(log_truncate(bench->log, story.end_offset, NULL), ERR_NONE);
    write_some(&story);
    assert_int_equal(story.completions, 1);
    log_bench_restart(bench, STOP_BY_POWER_LOSS);
    expect_state(&story);
    log_bench_free(bench);
  }
}

/* Simulated work takes no time, so this clock makes all of it seem slow. */
static int64_t racing_clock(struct env *env) {
  static int64_t now_ms;
  return now_ms += 10;
}

/* And with these two, only reading takes time. */
static const struct env_ops *usual;
static int64_t time_spent_reading_ms;

static int64_t reading_clock(struct env *env) {
  return usual->now_ms(env) + time_spent_reading_ms;
}

static error_code read_slowly(struct env *env, struct env_file *file, int64_t position, void *into,
                              size_t size) {
  time_spent_reading_ms += 10;
  return usual->file_read(env, file, position, into, size);
}

enum slowness { NOTHING_IS_SLOW, ALL_IS_SLOW, READING_IS_SLOW };

static int count_steps_of_a_pass(enum slowness slowness) {
  struct story story;
  begin_story(&story, 11);
  struct log_bench *bench = story.bench;
  write_some(&story);
  write_some(&story);
  usual = bench->node->env->ops;
  struct env_ops ops = *usual;
  ops.now_ms = slowness == ALL_IS_SLOW ? racing_clock : reading_clock;
  ops.file_read = slowness == READING_IS_SLOW ? read_slowly : usual->file_read;
  bench->node->env->ops = &ops;
  log_clean(bench->log, &(struct log_cleaning){.limit_offset = story.end_offset,
                                               .map_bytes = SIZE_MAX,
                                               .step_bytes = 1 << 20,
                                               .codecs = &bench->codecs,
                                               .done = on_cleaned,
                                               .context = &story});
  int count = 0;
  for (; story.completions == 0; count++)
    assert_int_equal(world_step(bench->world), WORLD_RUNNING);
  bench->node->env->ops = usual;
  assert_false(story.has_failed);
  assert_int_equal(log_cleaned_offset(bench->log), story.end_offset);
  expect_state(&story);
  expect_only_last_values(&story);
  log_bench_free(bench);
  return count;
}

static void a_step_gives_way_when_its_time_is_up(void **state) {
  assert_true(count_steps_of_a_pass(ALL_IS_SLOW) > count_steps_of_a_pass(NOTHING_IS_SLOW));
}

static void a_slow_read_is_not_repeated_for_each_batch(void **state) {
  assert_int_equal(count_steps_of_a_pass(READING_IS_SLOW), count_steps_of_a_pass(NOTHING_IS_SLOW));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(passes_outlast_crashes_and_power_losses),
      cmocka_unit_test(each_disk_call_fails_in_turn),
      cmocka_unit_test(a_truncation_may_come_at_any_step),
      cmocka_unit_test(a_step_gives_way_when_its_time_is_up),
      cmocka_unit_test(a_slow_read_is_not_repeated_for_each_batch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
