#include "tests/unit/log/log_model.h"

#include "broker/log/log_transactions.h"

/* The batches that end above `offset`. */
static struct bytes batches_from(const struct log_model *model, int64_t offset) {
  struct bytes run = buffer_bytes(&model->batches);
  while (run.size > 0 && batch_last_offset(run.data) < offset)
    batch_next(&run);
  return run;
}

/* Those of them that also lie wholly below `limit_offset`. */
static struct bytes batches_between(const struct log_model *model, int64_t offset,
                                    int64_t limit_offset) {
  struct bytes run = batches_from(model, offset);
  run.size -= min_size(run.size, batches_from(model, limit_offset).size);
  return run;
}

static const uint8_t *last_of(struct bytes run) {
  const uint8_t *last = NULL;
  while (run.size > 0)
    last = batch_next(&run);
  return last;
}

/* ---- Changes ---- */

void log_model_copy(struct log_model *to, const struct log_model *from) {
  struct buffer batches = to->batches;
  batches.size = 0;
  buffer_put(&batches, from->batches.data, from->batches.size);
  *to = *from;
  to->batches = batches;
}

void log_model_append(struct log_model *model, const uint8_t *batch) {
  buffer_put(&model->batches, batch, batch_size(batch));
  model->end_offset = batch_next_offset(batch);
}

void log_model_restart(struct log_model *model, int64_t offset) {
  model->batches.size = 0;
  *model = (struct log_model){model->batches, offset, offset, offset, offset, offset, false};
}

void log_model_truncate(struct log_model *model, int64_t offset) {
  if (offset >= model->end_offset)
    return;
  const uint8_t *last = last_of(batches_between(model, model->start_offset, offset));
  if (!last) {
    log_model_restart(model, min_i64(offset, model->start_offset));
    return;
  }
  model->batches.size = (size_t)(last - model->batches.data) + batch_size(last);
  model->end_offset = batch_next_offset(last);
  model->durable_offset = min_i64(model->durable_offset, model->end_offset);
}

int32_t log_model_last_epoch(const struct log_model *model) {
  const uint8_t *last = last_of(batches_from(model, model->start_offset));
  return last ? batch_leader_epoch(last) : LOG_NO_EPOCH;
}

struct model_producer log_model_producer(const struct log_model *model, int64_t id) {
  struct model_producer producer = {.transaction_offset = -1};
  struct bytes run = buffer_bytes(&model->batches);
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    if (batch_control_type(batch, NULL) == CONTROL_MIRROR_PID_RESET)
      producer = (struct model_producer){.transaction_offset = -1};
    if (batch_producer_id(batch) != id)
      continue;
    if (batch_is_control(batch)) {
      producer.transaction_offset = -1;
      continue;
    }
    if (batch_is_transactional(batch) && producer.transaction_offset < 0)
      producer.transaction_offset = batch_base_offset(batch);
    memmove(producer.batches + 1, producer.batches, sizeof producer.batches - sizeof batch);
    producer.batches[0] = batch;
    producer.batch_count = min_size(producer.batch_count + 1, COUNT_OF(producer.batches));
    producer.next_sequence = batch_last_sequence(batch) + 1;
  }
  return producer;
}

/* ---- Comparing ---- */

static bool holds(struct log *log, struct bytes expected) {
  struct log_range all = {
      .from_offset = log_start_offset(log), .limit_offset = INT64_MAX, .max_bytes = SIZE_MAX};
  struct buffer actual = {0};
  int64_t next_offset;
  assert_int_equal(log_read_batches(log, &all, &actual, &next_offset), ERR_NONE);
  assert_int_equal(next_offset, log_end_offset(log));
  bool same = bytes_equal(buffer_bytes(&actual), expected);
  buffer_free(&actual);
  return same;
}

bool log_model_accept_loss(struct log_model *model, struct log *log) {
  int64_t start = log_start_offset(log);
  int64_t end = log_end_offset(log);
  if (start < model->durable_start || start > model->start_offset || end < model->durable_offset ||
      end > model->end_offset || !holds(log, batches_between(model, start, end)))
    return false;
  model->batches.size -= batches_from(model, end).size;
  model->start_offset = start;
  model->end_offset = end;
  model->lost_head |= start > model->origin_offset;
  return true;
}

/* Mostly on or beside a batch's edge, since a gap can be billions wide. */
static int64_t random_offset(const struct log_model *model, uint64_t *seed) {
  struct bytes run = batches_from(model, model->start_offset);
  int64_t offset = model->start_offset;
  for (size_t rest = (size_t)test_between(seed, 0, (int64_t)run.size); run.size > rest;)
    offset = batch_next_offset(batch_next(&run));
  offset += test_between(seed, -2, 2);
  return max_i64(model->start_offset, min_i64(offset, model->end_offset));
}

static void compare_read(const struct log_model *model, struct log_bench *bench, uint64_t *seed) {
  struct log_range range = {.from_offset = random_offset(model, seed)};
  range.limit_offset = test_between(seed, 0, 1) ? model->end_offset : random_offset(model, seed);
  range.max_bytes = (size_t)test_between(seed, 0, test_between(seed, 0, 1) ? 200 : 3000);
  range.at_least_one = test_between(seed, 0, 1);
  struct bytes run = batches_between(model, range.from_offset, range.limit_offset);
  struct bytes expected = {run.data, 0};
  int64_t expected_next = range.from_offset;
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    if (expected.size + batch_size(batch) > range.max_bytes &&
        (expected.size > 0 || !range.at_least_one))
      break;
    expected.size += batch_size(batch);
    expected_next = batch_next_offset(batch);
  }
  struct buffer actual = {0};
  int64_t next_offset;
  assert_int_equal(log_read_batches(bench->log, &range, &actual, &next_offset), ERR_NONE);
  assert_true(bytes_equal(buffer_bytes(&actual), expected));
  assert_int_equal(next_offset, expected_next);
  buffer_free(&actual);
}

static void assert_header(error_code result, const struct batch_header *actual,
                          const uint8_t *expected) {
  assert_int_equal(result, expected ? ERR_NONE : ERR_OFFSET_OUT_OF_RANGE);
  if (expected)
    assert_memory_equal(actual->bytes, expected, BATCH_HEADER_BYTES);
}

static void compare_headers(const struct log_model *model, struct log *log, int64_t offset) {
  struct batch_header header;
  struct bytes rest = batches_from(model, offset);
  assert_header(log_batch_at(log, offset, &header), &header, batch_next(&rest));
  assert_header(log_batch_before(log, offset, &header), &header,
                last_of(batches_between(model, model->start_offset, offset)));
}

static void compare_epochs(const struct log_model *model, struct log *log, int32_t epoch,
                           int64_t offset) {
  struct log_epoch_end expected = {epoch, model->end_offset};
  int32_t expected_at = LOG_NO_EPOCH;
  struct bytes run = batches_from(model, model->start_offset);
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    int64_t base_offset = max_i64(batch_base_offset(batch), model->start_offset);
    if (batch_leader_epoch(batch) <= epoch)
      expected.epoch = batch_leader_epoch(batch);
    else
      expected.end_offset = min_i64(expected.end_offset, base_offset);
    if (base_offset <= offset)
      expected_at = batch_leader_epoch(batch);
  }
  assert_int_equal(log_end_of_epoch(log, epoch).epoch, expected.epoch);
  assert_int_equal(log_end_of_epoch(log, epoch).end_offset, expected.end_offset);
  assert_int_equal(log_epoch_at(log, offset), expected_at);
}

static void assert_same_timestamp(struct log_timestamp actual, struct log_timestamp expected) {
  assert_int_equal(actual.offset, expected.offset);
  assert_int_equal(actual.timestamp, expected.timestamp);
  assert_int_equal(actual.leader_epoch, expected.leader_epoch);
}

/* Unless records below the log's start, which the index still counts, lead it astray. */
static void expect_extent_to_hold(struct log *log, int64_t timestamp, int64_t offset) {
  struct file_slice extent = log_timestamp_extent(log, timestamp);
  assert_non_null(extent.file);
  if (log_start_offset(log) > 0)
    return;
  struct log_range range = {offset, INT64_MAX, .at_least_one = true, .may_block = true};
  struct log_slice batch;
  assert_int_equal(log_read(log, &range, &batch), ERR_NONE);
  assert_ptr_equal(batch.slice.file, extent.file);
  assert_true(batch.slice.position >= extent.position);
  assert_true(batch.slice.position + (int64_t)batch.slice.size <=
              extent.position + (int64_t)extent.size);
}

static void compare_timestamps(const struct log_model *model, struct log_bench *bench,
                               uint64_t *seed) {
  int64_t limit = random_offset(model, seed);
  struct bytes run = batches_from(model, random_offset(model, seed));
  int64_t timestamp = (run.size ? batch_max_timestamp(run.data) : 9) + test_between(seed, -2, 2);
  struct log_timestamp first = {-1, -1, -1};
  struct log_timestamp greatest = first;
  run = batches_from(model, model->start_offset);
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    struct record_reader reader = record_reader_of(batch, &bench->codecs);
    for (struct record record; record_next(&reader, &record) && record.offset < limit;) {
      struct log_timestamp here = {record.offset, record.timestamp, batch_leader_epoch(batch)};
      if (record.offset >= model->start_offset && first.offset < 0 && here.timestamp >= timestamp)
        first = here;
      if (record.offset >= model->start_offset && here.timestamp > greatest.timestamp)
        greatest = here;
    }
  }
  struct log_timestamp found;
  assert_int_equal(log_find_timestamp(bench->log, timestamp, limit, &bench->codecs, &found), 0);
  assert_same_timestamp(found, first);
  if (found.offset >= 0 && timestamp >= 0)
    expect_extent_to_hold(bench->log, timestamp, found.offset);
  assert_int_equal(log_find_max_timestamp(bench->log, limit, &bench->codecs, &found), 0);
  assert_same_timestamp(found, greatest);
}

static void compare_transactions(const struct log_model *model, struct log *log) {
  size_t expected_count = 0;
  for (int64_t id = 0; id < MODEL_PRODUCERS; id++)
    expected_count += log_model_producer(model, id).transaction_offset >= 0;
  size_t count;
  const struct log_transaction *open = log_open_transactions(log, &count);
  assert_int_equal(count, expected_count);
  for (size_t i = 0; i < count; i++) {
    assert_int_equal(open[i].first_offset,
                     log_model_producer(model, open[i].producer_id).transaction_offset);
    assert_true(i == 0 || open[i - 1].first_offset < open[i].first_offset);
  }
  assert_int_equal(log_first_unstable_offset(log),
                   count > 0 ? max_i64(open[0].first_offset, model->start_offset) : -1);
}

/* Every aborted transaction of the model whose marker is at or above `from_offset`. */
static struct aborted_index aborted_in(const struct log_model *model, int64_t from_offset) {
  struct aborted_index aborted = {0};
  int64_t began[MODEL_PRODUCERS];
  memset(began, -1, sizeof began);
  struct bytes run = buffer_bytes(&model->batches);
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    enum control_type type = batch_control_type(batch, NULL);
    int64_t id = batch_producer_id(batch);
    if (type == CONTROL_MIRROR_PID_RESET)
      memset(began, -1, sizeof began);
    if (!batch_is_transactional(batch))
      continue;
    if (type == CONTROL_ABORT && began[id] >= 0 && batch_base_offset(batch) >= from_offset)
      *VECTOR_PUSH(&aborted.entries) =
          (struct aborted_transaction){id, began[id], batch_base_offset(batch), 0};
    if (type != CONTROL_NONE || began[id] < 0)
      began[id] = type == CONTROL_NONE ? batch_base_offset(batch) : -1;
  }
  return aborted;
}

static void compare_aborted(const struct log_model *model, struct log *log, int64_t from_offset,
                            int64_t limit_offset) {
  struct aborted_index all = aborted_in(model, from_offset);
  struct aborted_index found = {0};
  log_collect_aborted(log, from_offset, limit_offset, &found);
  size_t count = 0;
  for (size_t i = 0; i < all.entries.count; i++) {
    const struct aborted_transaction *expected = &all.entries.items[i];
    if (expected->first_offset >= limit_offset)
      continue;
    assert_true(count < found.entries.count);
    assert_memory_equal(&found.entries.items[count++], expected,
                        offsetof(struct aborted_transaction, last_stable_offset));
  }
  assert_int_equal(count, found.entries.count);
  aborted_index_free(&all);
  aborted_index_free(&found);
}

void log_model_compare(const struct log_model *model, struct log_bench *bench, uint64_t *seed) {
  struct log *log = bench->log;
  assert_int_equal(log_start_offset(log), model->start_offset);
  assert_int_equal(log_end_offset(log), model->end_offset);
  assert_int_equal(log_last_epoch(log), log_model_last_epoch(model));
  assert_true(holds(log, batches_from(model, model->start_offset)));
  compare_read(model, bench, seed);
  int64_t offset = random_offset(model, seed);
  compare_headers(model, log, offset);
  compare_epochs(model, log, (int32_t)test_between(seed, 0, log_last_epoch(log) + 2), offset);
  compare_timestamps(model, bench, seed);
  if (model->lost_head)
    return;
  compare_transactions(model, log);
  compare_aborted(model, log, model->start_offset, model->end_offset);
  offset = max_i64(offset, model->start_offset);
  compare_aborted(model, log, offset, offset + 1 + model->end_offset % 16);
}
