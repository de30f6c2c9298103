/* One log on one simulated machine, for the log's tests. */
#pragma once

#include "tests/unit/test.h"

#include "broker/log/log.h"
#include "broker/wire/batch_control.h"
#include "sim/world/observer.h"

#define BENCH_FOLDER SIM_DATA_DIRECTORY "/orders-0"

struct log_bench {
  struct world *world;
  struct sim_node *node;
  struct log_options options;
  struct log *log;
  struct batch_builder builder;
  struct codecs codecs;
  struct world_observer observer;
  size_t recovered_events;
  bool allows_fatal;
  VECTOR(const struct sim_file *) shortened;
  int64_t writes_until_crash; /* disk changes; 0 for no crash */
};

/* The log is open, and rolls only when it must. */
struct log_bench *log_bench_create(struct world_options options);
void log_bench_free(struct log_bench *bench);

/* As cmocka fixtures. */
int log_bench_set_up(void **state);
int log_bench_tear_down(void **state);
#define LOG_TEST(name) cmocka_unit_test_setup_teardown(name, log_bench_set_up, log_bench_tear_down)

enum log_stop { STOP_CLEANLY, STOP_BY_CRASH, STOP_BY_POWER_LOSS };

/* Closes the log. The machine is then up again, so that its files can be changed. */
void log_bench_stop(struct log_bench *bench, enum log_stop stop);
void log_bench_open(struct log_bench *bench);
void log_bench_restart(struct log_bench *bench, enum log_stop stop);

/* Runs log_sync() to its end, and returns the synced offset. */
int64_t log_bench_sync(struct log_bench *bench);

/* A batch of `count` records, whose timestamps count up from `timestamp`. */
uint8_t *log_bench_batch(struct log_bench *bench, struct batch_options options, int32_t count,
                         int64_t timestamp);

/* Copies a batch of no producer into the log, which must take it. */
void log_bench_copy(struct log_bench *bench, int64_t offset, int32_t count, int32_t epoch);

/* A job that counts its completions, which must be successes. */
struct counted_job {
  struct log_job job;
  int completions;
};

struct log_job *counted_job_init(struct counted_job *counted);
