#include "sim/clients/intake.h"

#include "broker/wire/record.h"
#include "sim/clients/aborted_list.h"
#include "sim/clients/processing.h"

static void add_part(struct delivery whole, int64_t from_offset, int64_t to_offset,
                     bool is_skipped) {
  if (from_offset >= to_offset)
    return;
  whole.from_offset = from_offset;
  whole.end.offset = to_offset;
  whole.is_skipped = is_skipped;
  processing_add(&whole);
}

/* Compaction leaves gaps in a batch, also at its end: each run of records becomes a delivery. */
static bool add_runs(struct delivery whole, const uint8_t *batch) {
  ENV_PROBE(whole.partition->consumer->env, "consumer-crossed-gap-in-batch");
  struct record_reader reader = record_reader_of(batch, &whole.partition->consumer->codecs);
  int64_t run_start = whole.from_offset;
  int64_t run_end = whole.from_offset;
  for (struct record record; record_next(&reader, &record);) {
    if (record.offset < whole.from_offset)
      continue;
    if (record.offset > run_end) {
      add_part(whole, run_start, run_end, false);
      run_start = record.offset;
    }
    run_end = record.offset + 1;
  }
  add_part(whole, run_start, run_end, false);
  if (reader.error != ERR_NONE) {
    whole.partition->fetched.offset = run_end;
    return false;
  }
  add_part(whole, run_end, whole.end.offset, true);
  return true;
}

static bool take_batch(struct assigned_partition *partition, const uint8_t *batch,
                       bool is_aborted) {
  struct consumer *consumer = partition->consumer;
  struct delivery delivery = {
      .partition = partition,
      .base_offset = batch_base_offset(batch),
      .from_offset = max_i64(batch_base_offset(batch), partition->fetched.offset),
      .end = {batch_next_offset(batch), batch_leader_epoch(batch)},
      .is_skipped = is_aborted || batch_is_control(batch) || batch_record_count(batch) == 0};
  if (is_aborted) {
    history_withheld(consumer->history, partition->topic, partition->index, batch);
    consumer->status->withheld_count += batch_record_count(batch);
  } else {
    delivery.batch =
        history_delivered(consumer->history, partition->topic, partition->index, batch);
  }
  if (consumer->application)
    delivery.bytes = memory_duplicate(batch, batch_size(batch));
  bool has_gaps = batch_record_count(batch) <= batch_last_offset_delta(batch);
  if (!has_gaps || delivery.is_skipped || consumer->application)
    processing_add(&delivery);
  else if (!add_runs(delivery, batch))
    return false;
  partition->fetched = delivery.end;
  return true;
}

bool intake_batches(struct assigned_partition *partition,
                    const struct fetch_response_partition *answer) {
  struct aborted_list aborted =
      aborted_list_of(answer, partition->consumer->options->isolation == CONSUMER_READ_COMMITTED);
  struct bytes run = answer->records.bytes;
  bool is_sound = true;
  for (const uint8_t *batch; is_sound && (batch = batch_next(&run));) {
    is_sound = batch_crc_is_valid(batch);
    if (!is_sound)
      break;
    history_polled(partition->consumer->history, partition->topic, partition->index,
                   partition->fetched.offset, batch);
    bool is_aborted = aborted_list_hides(&aborted, batch);
    if (batch_next_offset(batch) > partition->fetched.offset)
      is_sound = take_batch(partition, batch, is_aborted);
  }
  aborted_list_free(&aborted);
  return is_sound && batch_run_error(run, NULL) == ERR_NONE;
}
