#include "tests/unit/log/log_bench.h"

static struct batch_options producer(int16_t epoch, int32_t sequence) {
  return (struct batch_options){
      .has_producer = true, .producer_id = 7, .producer_epoch = epoch, .base_sequence = sequence};
}

static error_code lead(struct log_bench *bench, uint8_t *batch, struct log_appended *appended) {
  struct log_appended ignored;
  return log_append_as_leader(bench->log, batch, 0, appended ? appended : &ignored, NULL);
}

/* Two records. */
static error_code produce(struct log_bench *bench, struct batch_options options,
                          struct log_appended *appended) {
  return lead(bench, log_bench_batch(bench, options, 2, 1000), appended);
}

static void reset_producers(struct log_bench *bench) {
  assert_int_equal(lead(bench, batch_build_pid_reset(&bench->builder, (struct uuid){{1}}, 1), NULL),
                   ERR_NONE);
}

static void the_last_five_batches_are_recognised(void **state) {
  struct log_bench *bench = *state;
  for (int32_t sequence = 0; sequence < 12; sequence += 2)
    assert_int_equal(produce(bench, producer(0, sequence), NULL), ERR_NONE);
  for (enum log_stop stop = STOP_CLEANLY; stop <= STOP_BY_POWER_LOSS; stop++) {
    struct log_appended appended;
    assert_int_equal(produce(bench, producer(0, 2), &appended), ERR_NONE);
    assert_true(appended.duplicate && appended.base_offset == 2 && appended.last_offset == 3);
    assert_int_equal(produce(bench, producer(0, 0), NULL), ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_int_equal(produce(bench, producer(0, 13), NULL), ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_int_equal(log_end_offset(bench->log), 12);
    log_bench_restart(bench, stop);
  }
}

static void a_higher_epoch_starts_at_zero_and_fences_the_lower(void **state) {
  assert_int_equal(produce(*state, producer(0, 0), NULL), ERR_NONE);
  assert_int_equal(produce(*state, producer(1, 2), NULL), ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
  struct log_appended appended;
  assert_int_equal(produce(*state, producer(1, 0), &appended), ERR_NONE);
  assert_false(appended.duplicate);
  assert_int_equal(produce(*state, producer(0, 2), NULL), ERR_INVALID_PRODUCER_EPOCH);
}

static void only_an_unused_partition_insists_on_sequence_zero(void **state) {
  assert_int_equal(produce(*state, producer(0, 2), NULL), ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
  reset_producers(*state);
  assert_int_equal(produce(*state, producer(0, INT32_MAX), NULL), ERR_NONE);
  assert_int_equal(produce(*state, producer(0, 1), NULL), ERR_NONE);
}

/* What an empty log answers to a late first batch, a retry, and a first batch after a reset. */
static void assert_answers(const char *bug, error_code late, error_code retry, bool collides) {
  struct log_bench *bench = log_bench_create((struct world_options){.planted_bug = bug});
  struct batch_options stranger = {.has_producer = true, .producer_id = 8, .base_sequence = 2};
  assert_int_equal(produce(bench, stranger, NULL), late);
  assert_int_equal(produce(bench, producer(0, 0), NULL), ERR_NONE);
  assert_int_equal(produce(bench, producer(0, 0), NULL), retry);
  reset_producers(bench);
  struct log_appended appended;
  assert_int_equal(produce(bench, producer(0, 0), &appended), ERR_NONE);
  assert_int_equal(appended.duplicate, collides);
  log_bench_free(bench);
}

static void each_planted_bug_changes_one_answer(void **state) {
  const error_code refused = ERR_OUT_OF_ORDER_SEQUENCE_NUMBER;
  assert_answers(NULL, refused, ERR_NONE, false);
  assert_answers("first-batch-any-sequence", ERR_NONE, ERR_NONE, false);
  assert_answers("retry-rejected-not-deduped", refused, refused, false);
  assert_answers("mirror-pid-collision", refused, ERR_NONE, true);
}

static void a_marker_closes_a_transaction(void **state) {
  struct log_bench *bench = *state;
  log_bench_copy(bench, 0, 3, 0);
  struct batch_options options = producer(4, 0);
  options.transactional = true;
  assert_int_equal(produce(bench, options, NULL), ERR_NONE);
  assert_int_equal(log_first_unstable_offset(bench->log), 3);
  assert_int_equal(produce(bench, producer(4, 2), NULL), ERR_INVALID_TXN_STATE);

  struct transaction_marker marker = {
      .producer_id = 7, .producer_epoch = 4, .coordinator_epoch = 2};
  assert_int_equal(lead(bench, batch_build_marker(&bench->builder, marker, 1), NULL), ERR_NONE);
  assert_int_equal(log_first_unstable_offset(bench->log), -1);
  marker.coordinator_epoch = 1;
  assert_int_equal(lead(bench, batch_build_marker(&bench->builder, marker, 1), NULL),
                   ERR_TRANSACTION_COORDINATOR_FENCED);

  options.base_sequence = 2;
  assert_int_equal(produce(bench, options, NULL), ERR_NONE);
  size_t count;
  const struct log_transaction *open = log_open_transactions(bench->log, &count);
  assert_true(count == 1 && open->first_offset == 6 && open->producer_epoch == 4 &&
              open->coordinator_epoch == 2);
}

static void idle_producers_expire(void **state) {
  struct log_bench *bench = *state;
  bench->options.config.producer_expiration_ms = 1000;
  log_bench_restart(bench, STOP_CLEANLY);
  assert_int_equal(produce(bench, producer(0, 0), NULL), ERR_NONE);
  /* Its timestamps are decades old, but it has only just written. */
  assert_int_equal(produce(bench, producer(0, 9), NULL), ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
  world_run_for(bench->world, 2 * SECOND_US);
  assert_int_equal(log_roll(bench->log, NULL), ERR_NONE);
  assert_int_equal(produce(bench, producer(0, 9), NULL), ERR_NONE);
}

/* ---- As a replica ---- */

static uint8_t *add_batch(struct log_bench *bench, struct buffer *run, int64_t offset,
                          int32_t epoch) {
  struct batch_options options = {.base_offset = offset, .leader_epoch = epoch};
  const uint8_t *batch = log_bench_batch(bench, options, 2, 1000);
  return memcpy(buffer_extend(run, batch_size(batch)), batch, batch_size(batch));
}

static error_code copy(struct log_bench *bench, struct buffer *run, int32_t max_epoch,
                       struct log_copied *copied) {
  error_code result = log_append_as_replica(bench->log, buffer_bytes(run), max_epoch, copied, NULL);
  buffer_free(run);
  return result;
}

static void copying_stops_before_a_higher_epoch_or_a_cut_off_batch(void **state) {
  struct log_bench *bench = *state;
  struct buffer run = {0};
  struct log_copied copied;
  size_t size = batch_size(add_batch(bench, &run, 0, 3));
  add_batch(bench, &run, 5, 4);
  assert_int_equal(copy(bench, &run, 3, &copied), ERR_NONE);
  assert_true(copied.size_bytes == size && copied.blocking_epoch == 4);

  add_batch(bench, &run, 5, 4);
  add_batch(bench, &run, 7, 4);
  run.size--;
  assert_int_equal(copy(bench, &run, 4, &copied), ERR_NONE);
  assert_true(copied.size_bytes == size && copied.blocking_epoch == LOG_NO_EPOCH);
  assert_int_equal(log_end_offset(bench->log), 7);
}

static void copying_refuses_a_bad_batch_and_keeps_those_before_it(void **state) {
  struct log_bench *bench = *state;
  struct buffer run = {0};
  struct log_copied copied;
  add_batch(bench, &run, 0, 3);
  add_batch(bench, &run, 2, 3)[BATCH_HEADER_BYTES] ^= 1;
  assert_int_equal(copy(bench, &run, 9, &copied), ERR_CORRUPT_MESSAGE);
  add_batch(bench, &run, 1, 3);
  assert_int_equal(copy(bench, &run, 9, &copied), ERR_OFFSET_OUT_OF_RANGE);
  add_batch(bench, &run, 2, 2);
  assert_int_equal(copy(bench, &run, 9, &copied), ERR_FENCED_LEADER_EPOCH);
  add_batch(bench, &run, 2, 3)[BATCH_AT_MAGIC] = 1;
  assert_int_equal(copy(bench, &run, 9, &copied), ERR_CORRUPT_MESSAGE);
  assert_int_equal(log_end_offset(bench->log), 2);
}

static void an_empty_log_takes_a_batch_that_straddles_its_start(void **state) {
  struct log_bench *bench = *state;
  assert_int_equal(log_restart_at(bench->log, 12, NULL), ERR_NONE);
  log_bench_copy(bench, 10, 5, 1);
  log_bench_restart(bench, STOP_BY_CRASH);
  assert_int_equal(log_start_offset(bench->log), 12);
  assert_int_equal(log_end_offset(bench->log), 15);
}

static void segments_roll_by_size_and_by_time(void **state) {
  struct log_bench *bench = *state;
  struct log_config config = bench->options.config;
  config.roll_ms = 10;
  log_configure(bench->log, config);
  log_bench_copy(bench, 0, 1, 0);
  log_bench_copy(bench, 10, 1, 0);
  log_bench_copy(bench, 11, 1, 0);
  assert_non_null(disk_find(bench->node, BENCH_FOLDER "/00000000000000000011.log"));
  config.segment_bytes = (int32_t)log_size_bytes(bench->log) * 2 / 3;
  log_configure(bench->log, config);
  log_bench_copy(bench, 12, 1, 0);
  log_bench_copy(bench, 13, 1, 0);
  assert_null(disk_find(bench->node, BENCH_FOLDER "/00000000000000000012.log"));
  assert_non_null(disk_find(bench->node, BENCH_FOLDER "/00000000000000000013.log"));
}

static void old_batches_are_prefetched_and_then_read(void **state) {
  struct log_bench *bench = *state;
  for (int64_t offset = 0; offset < 300; offset++)
    log_bench_copy(bench, offset, 1, 0);
  log_bench_sync(bench);
  world_run_for(bench->world, 600 * SECOND_US);
  struct log_range range = {.from_offset = 50, .limit_offset = 60, .max_bytes = 10000};
  struct log_slice found;
  assert_int_equal(log_read(bench->log, &range, &found), ERR_NONE);
  assert_true(!found.cached && found.slice.size > 0);
  range.may_block = true;
  assert_int_equal(log_read(bench->log, &range, &found), ERR_NONE);
  assert_true(found.cached && found.next_offset == 60);
  assert_int_equal(found.slice.size, log_size_bytes(bench->log) / 30);
  range.from_offset = 301;
  assert_int_equal(log_read(bench->log, &range, &found), ERR_OFFSET_OUT_OF_RANGE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOG_TEST(the_last_five_batches_are_recognised),
      LOG_TEST(a_higher_epoch_starts_at_zero_and_fences_the_lower),
      LOG_TEST(only_an_unused_partition_insists_on_sequence_zero),
      cmocka_unit_test(each_planted_bug_changes_one_answer),
      LOG_TEST(a_marker_closes_a_transaction),
      LOG_TEST(idle_producers_expire),
      LOG_TEST(copying_stops_before_a_higher_epoch_or_a_cut_off_batch),
      LOG_TEST(copying_refuses_a_bad_batch_and_keeps_those_before_it),
      LOG_TEST(an_empty_log_takes_a_batch_that_straddles_its_start),
      LOG_TEST(segments_roll_by_size_and_by_time),
      LOG_TEST(old_batches_are_prefetched_and_then_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
