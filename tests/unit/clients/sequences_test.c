#include "sim/clients/sequences.h"
#include "tests/unit/test.h"

enum { BATCH_COUNT = 7, RECORDS_A_BATCH = 10, NOT_ADMITTED = -1 };

struct queue {
  struct producer_identity current;
  struct outgoing_partition partition;
  struct outgoing_batch batches[BATCH_COUNT];
  uint8_t sealed; /* only its address is used */
};

static void fill(struct queue *queue) {
  *queue = (struct queue){.current = {42, 0}, .partition = {.identity = {NO_PRODUCER_ID, 0}}};
  for (int i = 0; i < BATCH_COUNT; i++) {
    queue->batches[i].ordinal = i;
    queue->batches[i].builder.record_count = RECORDS_A_BATCH;
    DL_APPEND(queue->partition.batches, &queue->batches[i]);
  }
}

/* The sequence that a batch without one is given. */
static int32_t number(struct queue *queue, int index) {
  struct outgoing_batch *batch = &queue->batches[index];
  if (!sequences_admit(&queue->current, &queue->partition, batch))
    return NOT_ADMITTED;
  assert_false(batch->has_sequence);
  batch->bytes = &queue->sealed;
  batch->was_sent_first = batch == queue->partition.batches;
  return sequences_take(&queue->partition, batch);
}

static void store(struct queue *queue, int index) {
  sequences_note_stored(&queue->partition);
  DL_DELETE(queue->partition.batches, &queue->batches[index]);
}

static void give_up(struct queue *queue, int index) {
  sequences_note_failed(&queue->partition, &queue->batches[index]);
  DL_DELETE(queue->partition.batches, &queue->batches[index]);
}

static void one_batch_goes_first_and_then_five_at_a_time(void **state) {
  (void)state;
  struct queue queue;
  fill(&queue);
  assert_int_equal(number(&queue, 0), 0);
  assert_int_equal(number(&queue, 1), NOT_ADMITTED);
  store(&queue, 0);
  for (int i = 1; i <= 5; i++)
    assert_int_equal(number(&queue, i), i * RECORDS_A_BATCH);
  store(&queue, 2);
  assert_int_equal(number(&queue, 6), NOT_ADMITTED);
  store(&queue, 1);
  assert_int_equal(number(&queue, 6), 60);
}

static void after_a_gap_a_batch_keeps_its_number_until_it_is_refused_as_the_oldest(void **state) {
  (void)state;
  struct queue queue;
  fill(&queue);
  number(&queue, 0);
  store(&queue, 0);
  number(&queue, 1);
  number(&queue, 2);
  struct outgoing_batch *survivor = &queue.batches[2];
  give_up(&queue, 1);
  assert_int_equal(number(&queue, 3), NOT_ADMITTED);
  assert_true(sequences_note_refused(&queue.partition, survivor, ERR_OUT_OF_ORDER_SEQUENCE_NUMBER));
  assert_true(sequences_admit(&queue.current, &queue.partition, survivor));
  assert_true(survivor->has_sequence);
  assert_int_equal(queue.current.epoch, 0);

  survivor->was_sent_first = true;
  assert_true(sequences_note_refused(&queue.partition, survivor, ERR_OUT_OF_ORDER_SEQUENCE_NUMBER));
  assert_int_equal(number(&queue, 2), 0);
  assert_int_equal(queue.partition.identity.epoch, 1);
}

static void after_an_error_one_batch_goes_first_again(void **state) {
  (void)state;
  struct queue queue;
  fill(&queue);
  number(&queue, 0);
  store(&queue, 0);
  number(&queue, 1);
  assert_false(sequences_note_refused(&queue.partition, &queue.batches[1], ERR_NETWORK_EXCEPTION));
  assert_int_equal(number(&queue, 2), NOT_ADMITTED);
  store(&queue, 1);
  assert_int_equal(number(&queue, 2), 20);
}

static void the_last_epoch_is_followed_by_another_id(void **state) {
  (void)state;
  struct queue queue;
  fill(&queue);
  queue.current.epoch = INT16_MAX;
  number(&queue, 0);
  give_up(&queue, 0);
  assert_int_equal(number(&queue, 1), NOT_ADMITTED);
  assert_int_equal(queue.current.id, NO_PRODUCER_ID);
  queue.current = (struct producer_identity){43, 0};
  assert_int_equal(number(&queue, 1), 0);
  assert_int_equal(queue.partition.identity.id, 43);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_batch_goes_first_and_then_five_at_a_time),
      cmocka_unit_test(after_a_gap_a_batch_keeps_its_number_until_it_is_refused_as_the_oldest),
      cmocka_unit_test(after_an_error_one_batch_goes_first_again),
      cmocka_unit_test(the_last_epoch_is_followed_by_another_id),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
