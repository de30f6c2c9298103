#include "sim/clients/processing.h"

/* Records are finished in groups that take about this long, to spare events. */
#define SLICE_US (10 * MILLISECOND_US)

static bool is_queue_empty(const struct consumer *consumer) {
  return consumer->next_delivery == consumer->deliveries.count;
}

/* How many records of the first delivery are finished together. */
static int64_t slice_count(const struct consumer *consumer) {
  const struct delivery *delivery = &consumer->deliveries.items[consumer->next_delivery];
  int64_t left_count = delivery->end.offset - delivery->from_offset;
  int64_t each_us = consumer->options->processing_time_us;
  if (each_us == 0 || delivery->is_control)
    return left_count;
  return min_i64(left_count, max_i64(1, SLICE_US / each_us));
}

static void finish_slice(struct consumer *consumer) {
  struct delivery *delivery = &consumer->deliveries.items[consumer->next_delivery];
  struct assigned_partition *partition = delivery->partition;
  int64_t count = slice_count(consumer);
  int64_t to_offset = delivery->from_offset + count;
  if (!delivery->is_control) {
    history_processed(consumer->history, delivery->batch, delivery->base_offset,
                      delivery->from_offset, to_offset);
    consumer->status->processed_count += count;
  }
  partition->processed = (struct position){to_offset, delivery->end.epoch};
  delivery->from_offset = to_offset;
  if (to_offset < delivery->end.offset)
    return;
  consumer->next_delivery++;
  if (--partition->queued_count == 0)
    consumer->on_partition_done(partition);
}

static void on_slice_time_over(void *context) {
  finish_slice(context);
  processing_run(context);
}

/* Starts the timer for the next slice, unless that takes less than a tick. */
static bool must_wait_for_slice(struct consumer *consumer) {
  if (consumer->options->processing_time_us == 0 ||
      consumer->deliveries.items[consumer->next_delivery].is_control)
    return false;
  consumer->unpaid_us += slice_count(consumer) * consumer->options->processing_time_us;
  int64_t delay_ms = consumer->unpaid_us / MILLISECOND_US;
  consumer->unpaid_us %= MILLISECOND_US;
  if (delay_ms == 0)
    return false;
  consumer->processing_timer = env_timer_of(on_slice_time_over, consumer);
  env_timer_start(consumer->env, &consumer->processing_timer, delay_ms);
  return true;
}

void processing_run(struct consumer *consumer) {
  if (env_timer_is_armed(&consumer->processing_timer) || consumer->deliveries.count == 0)
    return;
  while (!is_queue_empty(consumer)) {
    if (must_wait_for_slice(consumer))
      return;
    finish_slice(consumer);
  }
  processing_abort(consumer);
  consumer->on_poll_done(consumer);
}

void processing_add(struct consumer *consumer, const struct delivery *delivery) {
  /* An application that is always behind never empties the queue. */
  size_t done_count = consumer->next_delivery;
  if (done_count > consumer->deliveries.count / 2) {
    consumer->deliveries.count -= done_count;
    memmove(consumer->deliveries.items, consumer->deliveries.items + done_count,
            consumer->deliveries.count * sizeof *delivery);
    consumer->next_delivery = 0;
  }
  *VECTOR_PUSH(&consumer->deliveries) = *delivery;
  delivery->partition->queued_count++;
}

void processing_abort(struct consumer *consumer) {
  env_timer_stop(consumer->env, &consumer->processing_timer);
  consumer->deliveries.count = 0;
  consumer->next_delivery = 0;
}
