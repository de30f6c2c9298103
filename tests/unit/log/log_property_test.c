/* Random operations on a log and on a model, with crashes and power losses between and inside
 * them. An argument sets the number of seeds. */
#include "tests/unit/log/log_model.h"

enum { DEFAULT_SEEDS = 120, STEPS = 250, JOBS = 3 };

struct trial;

struct pending_sync {
  struct trial *trial;
  struct log_job job;
  int64_t least_offset;
  int64_t start_offset;
  int32_t cut; /* or LOG_NO_CUT */
};

struct trial {
  uint64_t seed;
  struct log_bench *bench;
  struct log_model model;
  struct log_model before; /* the running operation */
  struct pending_sync syncs[JOBS];
  int32_t durable_cut;
  int32_t latest_cut;
  int64_t timestamp;
  bool has_wide_gaps;
  bool has_synced;
  bool is_removing; /* the running operation removes a tail */
};

static int64_t between(struct trial *trial, int64_t low, int64_t high) {
  return test_between(&trial->seed, low, high);
}

static bool is_up(const struct trial *trial) {
  return trial->bench->node->state == NODE_UP;
}

static void expect_success(const struct trial *trial, error_code result) {
  if (is_up(trial))
    assert_int_equal(result, ERR_NONE);
}

/* ---- Appending ---- */

static uint8_t *random_batch(struct trial *trial) {
  struct batch_builder *builder = &trial->bench->builder;
  trial->timestamp = max_i64(5, trial->timestamp + between(trial, -4, 8));
  int64_t id = between(trial, -1, MODEL_PRODUCERS - 1);
  if (between(trial, 0, 60) == 0)
    return batch_build_pid_reset(builder, (struct uuid){{1}}, trial->timestamp);
  if (id % 2 == 1 && between(trial, 0, 2) == 0)
    return batch_build_marker(
        builder,
        (struct transaction_marker){.producer_id = id, .commit = trial->timestamp % 3 == 0},
        trial->timestamp);
  struct batch_options options = {.has_producer = id >= 0, .producer_id = id};
  options.transactional = id % 2 == 1;
  options.base_sequence = id >= 0 ? log_model_producer(&trial->model, id).next_sequence : 0;
  options.compression = between(trial, 0, 9) == 0 ? COMPRESSION_SNAPPY : COMPRESSION_NONE;
  return log_bench_batch(trial->bench, options, (int32_t)between(trial, 1, 4), trial->timestamp);
}

/* Often the same as before a truncation, as when two mirrors collide. */
static int32_t random_epoch(struct trial *trial) {
  int32_t rise = between(trial, 0, 7) == 0 ? (int32_t)between(trial, 1, 3) : 0;
  return max_i32(0, log_model_last_epoch(&trial->model)) + rise;
}

/* The log may then know it by a marker alone, and expect sequence 0, as Kafka would. */
static bool is_forgotten(const struct trial *trial, int64_t producer_id) {
  const uint8_t *last = log_model_producer(&trial->model, producer_id).batches[0];
  return trial->model.lost_head && last && batch_last_offset(last) < trial->model.start_offset;
}

static void lead(struct trial *trial) {
  uint8_t *batch = random_batch(trial);
  if (batch_is_transactional(batch) && is_forgotten(trial, batch_producer_id(batch)))
    return;
  struct log_appended appended = {0};
  error_code result =
      log_append_as_leader(trial->bench->log, batch, random_epoch(trial), &appended, NULL);
  expect_success(trial, result);
  assert_false(appended.duplicate);
  assert_int_equal(batch_base_offset(batch), trial->model.end_offset);
  log_model_append(&trial->model, batch);
}

static void retry(struct trial *trial) {
  struct model_producer producer =
      log_model_producer(&trial->model, between(trial, 0, MODEL_PRODUCERS - 1));
  if (producer.batch_count == 0)
    return;
  const uint8_t *original = producer.batches[between(trial, 0, (int64_t)producer.batch_count - 1)];
  if (trial->model.lost_head && batch_last_offset(original) < trial->model.start_offset)
    return;
  uint8_t *batch = memory_duplicate(original, batch_size(original));
  struct log_appended appended;
  assert_int_equal(log_append_as_leader(trial->bench->log, batch, INT32_MAX, &appended, NULL), 0);
  assert_true(appended.duplicate);
  assert_int_equal(appended.base_offset, batch_base_offset(original));
  assert_int_equal(appended.last_offset, batch_last_offset(original));
  free(batch);
}

static int64_t random_gap(struct trial *trial) {
  if (trial->has_wide_gaps && trial->model.start_offset < trial->model.end_offset &&
      between(trial, 0, 25) == 0)
    return INT32_MAX + between(trial, -20, 20);
  return between(trial, 0, 3) == 0 ? between(trial, 1, 4) : 0;
}

static void follow(struct trial *trial) {
  struct log_model *model = &trial->model;
  size_t from = model->batches.size;
  for (int64_t count = between(trial, 1, 6); count > 0; count--) {
    uint8_t *batch = random_batch(trial);
    batch_set_base_offset(batch, model->end_offset + random_gap(trial));
    batch_set_leader_epoch(batch, random_epoch(trial));
    log_model_append(model, batch);
  }
  struct bytes run = bytes_skip(buffer_bytes(&model->batches), from);
  struct log_copied copied;
  expect_success(trial, log_append_as_replica(trial->bench->log, run, INT32_MAX, &copied, NULL));
}

/* ---- Removing ---- */

static void after_removal(struct trial *trial) {
  trial->is_removing = true;
  for (size_t i = 0; i < JOBS; i++) {
    struct pending_sync *sync = &trial->syncs[i];
    sync->least_offset = min_i64(sync->least_offset, trial->model.end_offset);
    sync->start_offset = min_i64(sync->start_offset, trial->model.start_offset);
  }
}

static void truncate_tail(struct trial *trial) {
  int64_t offset = max_i64(0, trial->model.end_offset - between(trial, -1, 30));
  log_model_truncate(&trial->model, offset);
  after_removal(trial);
  expect_success(trial, log_truncate(trial->bench->log, offset, NULL));
}

static void restart_empty(struct trial *trial) {
  int64_t offset = max_i64(0, trial->model.end_offset + between(trial, -100, 50));
  log_model_restart(&trial->model, offset);
  after_removal(trial);
  expect_success(trial, log_restart_at(trial->bench->log, offset, NULL));
}

static void raise_start(struct trial *trial) {
  struct log_model *model = &trial->model;
  int64_t offset = model->start_offset + between(trial, -1, 40);
  model->start_offset = max_i64(model->start_offset, min_i64(offset, model->end_offset));
  expect_success(trial, log_raise_start(trial->bench->log, offset, NULL));
}

static void roll(struct trial *trial) {
  expect_success(trial, log_roll(trial->bench->log, NULL));
}

/* ---- Syncing ---- */

static void on_synced(void *context, error_code result) {
  struct pending_sync *sync = context;
  struct trial *trial = sync->trial;
  if (!is_up(trial))
    return;
  assert_int_equal(result, ERR_NONE);
  assert_in_range(sync->job.synced_offset, sync->least_offset, trial->model.end_offset);
  assert_true(log_applied_cut(trial->bench->log) >= sync->cut);
  trial->model.durable_offset = max_i64(trial->model.durable_offset, sync->job.synced_offset);
  trial->model.durable_start = max_i64(trial->model.durable_start, sync->start_offset);
  trial->durable_cut = log_applied_cut(trial->bench->log);
  trial->has_synced = true;
  log_model_copy(&trial->before, &trial->model);
}

static void begin_sync(struct trial *trial) {
  struct pending_sync *sync = &trial->syncs[between(trial, 0, JOBS - 1)];
  log_job_cancel(&sync->job);
  *sync = (struct pending_sync){.trial = trial,
                                .job = {.done = on_synced, .context = sync},
                                .least_offset = trial->model.end_offset,
                                .start_offset = trial->model.start_offset,
                                .cut = between(trial, 0, 3) ? LOG_NO_CUT : ++trial->latest_cut};
  if (sync->cut == LOG_NO_CUT)
    log_sync(trial->bench->log, &sync->job);
  else
    log_note_cut(trial->bench->log, sync->cut, &sync->job);
}

static void pass_time(struct trial *trial) {
  int64_t longest_us = between(trial, 0, 30) == 0 ? 20 * SECOND_US : 15 * MILLISECOND_US;
  world_run_for(trial->bench->world, between(trial, 0, longest_us));
}

/* ---- Stopping ---- */

/* Before the first sync a power loss can take the whole folder, or garble its topic id. */
static void excuse_unsynced_folder(struct trial *trial) {
  struct log_bench *bench = trial->bench;
  bench->options.topic_id = log_topic_id(bench->log);
  if (log_end_offset(bench->log) == 0) {
    log_model_restart(&trial->model, 0);
    log_model_restart(&trial->before, 0);
  }
}

/* Recovery itself may be cut short, any number of times. */
static void reopen(struct trial *trial, enum log_stop stop) {
  struct log_bench *bench = trial->bench;
  log_bench_stop(bench, stop);
  while (between(trial, 0, 3) == 0) {
    bench->writes_until_crash = between(trial, 1, 12);
    expect_success(trial, log_open(bench->node->env, &bench->options, &bench->log, NULL));
    log_bench_stop(bench,
                   stop == STOP_BY_POWER_LOSS && between(trial, 0, 1) ? stop : STOP_BY_CRASH);
  }
  log_bench_open(bench);
  trial->has_synced |= stop == STOP_CLEANLY;
  if (stop == STOP_BY_POWER_LOSS && !trial->has_synced)
    excuse_unsynced_folder(trial);
  assert_true(uuid_equal(log_topic_id(bench->log), bench->options.topic_id));
  assert_in_range(log_applied_cut(bench->log) + 1, trial->durable_cut + 1, trial->latest_cut + 1);
}

static void stop_between_operations(struct trial *trial) {
  enum log_stop stop = (enum log_stop)between(trial, STOP_CLEANLY, STOP_BY_POWER_LOSS);
  struct log_bench *bench = trial->bench;
  size_t events = bench->recovered_events;
  reopen(trial, stop);
  if (stop == STOP_BY_POWER_LOSS) {
    assert_true(log_model_accept_loss(&trial->model, bench->log));
  } else {
    assert_int_equal(bench->recovered_events, events);
  }
  if (stop == STOP_CLEANLY) {
    trial->model.durable_offset = trial->model.end_offset;
    trial->model.durable_start = trial->model.start_offset;
  }
}

/* The operation may have taken effect, or not, or in part. */
static void recover_from_interruption(struct trial *trial) {
  bool loses_power = between(trial, 0, 1);
  struct log_model *before = &trial->before;
  int64_t durable_offset = min_i64(before->durable_offset, trial->model.durable_offset);
  int64_t durable_start = min_i64(before->durable_start, trial->model.durable_start);
  if (!loses_power) {
    before->durable_offset = before->end_offset;
    before->durable_start = before->start_offset;
  }
  if (trial->is_removing)
    before->durable_offset = trial->model.batches.size > 0 ? trial->model.durable_offset : 0;
  reopen(trial, loses_power ? STOP_BY_POWER_LOSS : STOP_BY_CRASH);
  struct log *log = trial->bench->log;
  assert_true(trial->is_removing || log_end_offset(log) >= before->durable_offset);
  if (!log_model_accept_loss(&trial->model, log)) {
    assert_true(log_model_accept_loss(before, log));
    before->durable_offset = min_i64(before->end_offset, durable_offset);
    before->durable_start = durable_start;
    log_model_copy(&trial->model, before);
  }
  /* An empty log does not show whether its producers went too, so the removal is repeated. */
  if (trial->is_removing && log_start_offset(log) == log_end_offset(log)) {
    log_model_restart(&trial->model, log_start_offset(log));
    expect_success(trial, log_restart_at(log, log_start_offset(log), NULL));
  }
}

/* ---- The trial ---- */

static const struct {
  void (*run)(struct trial *trial);
  int weight;
  int crash_percent; /* inside it */
} OPERATIONS[] = {
    {lead, 50, 10},         {follow, 30, 10},
    {retry, 15, 0},         {pass_time, 50, 10},
    {begin_sync, 16, 0},    {truncate_tail, 14, 35},
    {raise_start, 3, 35},   {roll, 4, 35},
    {restart_empty, 2, 50}, {stop_between_operations, 12, 0},
};

static void step(struct trial *trial) {
  int64_t total = 0;
  for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++)
    total += OPERATIONS[i].weight;
  size_t chosen = 0;
  for (int64_t pick = between(trial, 1, total); (pick -= OPERATIONS[chosen].weight) > 0;)
    chosen++;
  log_model_copy(&trial->before, &trial->model);
  trial->is_removing = false;
  if (between(trial, 0, 99) < OPERATIONS[chosen].crash_percent)
    trial->bench->writes_until_crash = between(trial, 1, between(trial, 1, 16));
  OPERATIONS[chosen].run(trial);
  trial->bench->writes_until_crash = 0;
  if (!is_up(trial))
    recover_from_interruption(trial);
  log_model_compare(&trial->model, trial->bench, &trial->seed);
}

static int64_t running_seed;

static void run_trial(uint64_t seed) {
  struct trial *trial = NEW(struct trial);
  trial->seed = seed;
  trial->durable_cut = trial->latest_cut = LOG_NO_CUT;
  trial->has_wide_gaps = seed % 4 == 0;
  struct log_bench *bench = trial->bench = log_bench_create((struct world_options){.seed = seed});
  struct log_config *config = &bench->options.config;
  config->segment_bytes = (int32_t)between(trial, 14, seed % 3 ? 1500 : 50000);
  config->index_interval_bytes = (int32_t)between(trial, 0, 400);
  config->roll_ms = between(trial, 20, 2000);
  log_configure(bench->log, *config);
  for (int i = 0; i < STEPS; i++)
    step(trial);
  log_bench_free(bench);
  buffer_free(&trial->model.batches);
  buffer_free(&trial->before.batches);
  free(trial);
}

static void the_log_agrees_with_its_model(void **state) {
  for (running_seed = 1; running_seed <= *(int64_t *)*state; running_seed++)
    run_trial((uint64_t)running_seed);
}

int main(int count, char **arguments) {
  int64_t seeds = DEFAULT_SEEDS;
  if (count > 1 && !text_to_i64(arguments[1], &seeds))
    return 2;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(the_log_agrees_with_its_model, &seeds)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  if (failed)
    print_error("at seed %lld\n", (long long)running_seed);
  return failed;
}
