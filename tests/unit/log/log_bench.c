#include "tests/unit/log/log_bench.h"

static void on_event(void *context, struct sim_node *node, const struct event *event) {
  struct log_bench *bench = context;
  assert_true(event->type != EVENT_FATAL || bench->allows_fatal);
  bench->recovered_events += event->type == EVENT_LOG_RECOVERED;
}

/* Queued slices rely on it: no process appends to a segment that it has shortened. */
static void check_single_write(struct log_bench *bench, const struct disk_change *change) {
  if (!bench->log || !text_ends_with(change->file->name, ".log"))
    return;
  for (size_t i = 0; i < bench->shortened.count; i++) {
    if (bench->shortened.items[i] != change->file)
      continue;
    assert_int_not_equal(change->kind, DISK_APPENDED);
    if (change->kind == DISK_REMOVED)
      bench->shortened.items[i] = NULL;
  }
  if (change->kind == DISK_TRUNCATED)
    *VECTOR_PUSH(&bench->shortened) = change->file;
}

static void on_disk(void *context, struct sim_node *node, const struct disk_change *change) {
  struct log_bench *bench = context;
  check_single_write(bench, change);
  if (!change->by_power_loss && bench->writes_until_crash > 0 && --bench->writes_until_crash == 0)
    sim_node_crash(node);
}

struct log_bench *log_bench_create(struct world_options options) {
  struct log_bench *bench = NEW(struct log_bench);
  options.no_perturbations = true;
  bench->world = world_create(&options);
  bench->node = sim_node_create(bench->world, &(struct sim_node_spec){.name = "broker"});
  bench->observer =
      (struct world_observer){.context = bench, .on_event = on_event, .on_disk = on_disk};
  world_observe(bench->world, &bench->observer);
  bench->options = (struct log_options){.data_directory = SIM_DATA_DIRECTORY,
                                        .topic = "orders",
                                        .topic_id = {{1, 2, 3}},
                                        .config = {.segment_bytes = INT32_MAX,
                                                   .index_interval_bytes = 100,
                                                   .roll_ms = INT64_MAX,
                                                   .producer_expiration_ms = INT64_MAX}};
  sim_node_start(bench->node);
  log_bench_open(bench);
  return bench;
}

void log_bench_free(struct log_bench *bench) {
  sim_node_crash(bench->node);
  log_close(bench->log);
  world_free(bench->world);
  batch_builder_free(&bench->builder);
  codecs_free(&bench->codecs);
  free(bench->shortened.items);
  free(bench);
}

int log_bench_set_up(void **state) {
  *state = log_bench_create((struct world_options){.seed = 1});
  return 0;
}

int log_bench_tear_down(void **state) {
  log_bench_free(*state);
  return 0;
}

void log_bench_stop(struct log_bench *bench, enum log_stop stop) {
  bench->writes_until_crash = 0;
  bench->options.clean_shutdown = stop == STOP_CLEANLY;
  if (stop == STOP_CLEANLY)
    assert_int_equal(log_sync_now(bench->log, NULL), ERR_NONE);
  /* After a clean stop, losing power must make no difference. */
  if (stop == STOP_BY_CRASH)
    sim_node_crash(bench->node);
  else
    sim_node_cut_power(bench->node);
  log_close(bench->log);
  bench->log = NULL;
  bench->shortened.count = 0;
  world_run_for(bench->world, MILLISECOND_US);
  sim_node_start(bench->node);
}

void log_bench_open(struct log_bench *bench) {
  struct error error;
  if (log_open(bench->node->env, &bench->options, &bench->log, &error) != ERR_NONE)
    fail_msg("%s", error.message);
}

void log_bench_restart(struct log_bench *bench, enum log_stop stop) {
  log_bench_stop(bench, stop);
  log_bench_open(bench);
}

static void count_completion(void *context, error_code result) {
  struct counted_job *counted = context;
  assert_int_equal(result, ERR_NONE);
  counted->completions++;
}

struct log_job *counted_job_init(struct counted_job *counted) {
  *counted = (struct counted_job){.job = {.done = count_completion, .context = counted}};
  return &counted->job;
}

int64_t log_bench_sync(struct log_bench *bench) {
  struct counted_job counted;
  log_sync(bench->log, counted_job_init(&counted));
  while (counted.completions == 0)
    assert_int_equal(world_step(bench->world), WORLD_RUNNING);
  return counted.job.synced_offset;
}

uint8_t *log_bench_batch(struct log_bench *bench, struct batch_options options, int32_t count,
                         int64_t timestamp) {
  batch_builder_begin(&bench->builder, options);
  for (int32_t i = 0; i < count; i++)
    batch_builder_add(&bench->builder, timestamp + i, (struct bytes){0}, bytes_of_text("value"));
  return batch_builder_finish(&bench->builder, &bench->codecs);
}

void log_bench_copy(struct log_bench *bench, int64_t offset, int32_t count, int32_t epoch) {
  struct batch_options options = {.base_offset = offset, .leader_epoch = epoch};
  struct bytes batch = batch_bytes(log_bench_batch(bench, options, count, 1000 + offset));
  struct log_copied copied;
  assert_int_equal(log_append_as_replica(bench->log, batch, INT32_MAX, &copied, NULL), ERR_NONE);
  assert_int_equal(copied.size_bytes, batch.size);
}
