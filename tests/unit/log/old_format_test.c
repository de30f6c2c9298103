/* Random sets of messages of formats 0 and 1, written here as old producers and brokers did. */
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zlib.h>

#include "broker/log/small_file.h"
#include "broker/wire/old_format.h"
#include "tests/unit/log/log_bench.h"

enum { SEED_COUNT = 200, APPEND_TIME_MS = 5000 };

struct old_set {
  uint64_t seed;
  struct codecs codecs;
  struct buffer bytes;
  VECTOR(struct record) expected; /* each value is its record's offset */
  int64_t next_offset;
};

static void put_message(struct buffer *set, int8_t magic, int attributes, struct record record) {
  buffer_put_i64(set, record.offset);
  size_t at_size = set->size;
  buffer_put_i64(set, 0); /* for its size and CRC */
  buffer_put_i8(set, magic);
  buffer_put_i8(set, (int8_t)attributes);
  if (magic == 1)
    buffer_put_i64(set, record.timestamp);
  buffer_put_i32(set, -1);
  buffer_put_i32(set, (int32_t)record.value.size);
  buffer_put(set, record.value.data, record.value.size);
  size_t covered = set->size - at_size - 8;
  store_i32(set->data + at_size, (int32_t)covered + 4);
  store_i32(set->data + at_size + 4, (int32_t)crc32_z(0, set->data + at_size + 8, covered));
}

/* Offsets have gaps, as compaction leaves them. */
static void add_message(struct old_set *set, struct buffer *into, int8_t magic, int64_t base,
                        bool has_append_time) {
  int64_t offset = set->next_offset + test_between(&set->seed, 0, 2);
  int64_t timestamp = magic == 1 ? test_between(&set->seed, 1, 999) : NO_TIMESTAMP;
  uint8_t value[8];
  store_i64(value, offset);
  put_message(into, magic, 0, (struct record){offset - base, timestamp, .value = {value, 8}});
  *VECTOR_PUSH(&set->expected) =
      (struct record){offset, .timestamp = has_append_time ? APPEND_TIME_MS : timestamp};
  set->next_offset = offset + 1;
}

static void add_wrapper(struct old_set *set, int8_t magic, enum compression codec) {
  enum { XERIAL_PREFIX_BYTES = 20 };
  struct buffer inner = {0}, frame = {0};
  bool has_append_time = magic == 1 && test_between(&set->seed, 0, 1);
  int64_t base = magic == 1 ? set->next_offset : 0;
  for (int64_t left = test_between(&set->seed, 1, 5); left > 0; left--)
    add_message(set, &inner, magic, base, has_append_time);
  codecs_compress(&set->codecs, codec, buffer_bytes(&inner), &frame);
  if (codec == COMPRESSION_LZ4 && magic == 0) /* the checksum took in the magic number */
    frame.data[6] = (uint8_t)(XXH32(frame.data, 6, 0) >> 8);
  if (codec == COMPRESSION_SNAPPY && test_between(&set->seed, 0, 1)) /* one raw block */
    buffer_consume(&frame, XERIAL_PREFIX_BYTES);
  put_message(&set->bytes, magic, (int)codec | (has_append_time ? BATCH_LOG_APPEND_TIME : 0),
              (struct record){set->next_offset - 1, APPEND_TIME_MS, .value = buffer_bytes(&frame)});
  buffer_free(&inner);
  buffer_free(&frame);
}

static struct old_set make_set(uint64_t seed) {
  struct old_set set = {.seed = seed};
  for (int i = 0; i < 8; i++) {
    int8_t magic = (int8_t)test_between(&set.seed, 0, 1);
    enum compression codec = (enum compression)test_between(&set.seed, 0, COMPRESSION_LZ4);
    if (codec == COMPRESSION_NONE)
      add_message(&set, &set.bytes, magic, 0, false);
    else
      add_wrapper(&set, magic, codec);
  }
  return set;
}

static void free_set(struct old_set *set) {
  codecs_free(&set->codecs);
  buffer_free(&set->bytes);
  free(set->expected.items);
}

static void expect_records(struct old_set *set, struct log *log) {
  struct buffer batches = {0};
  int64_t end_offset;
  struct log_range all = {.limit_offset = INT64_MAX, .max_bytes = INT32_MAX};
  assert_int_equal(log_read_batches(log, &all, &batches, &end_offset), ERR_NONE);
  assert_int_equal(end_offset, set->next_offset);
  size_t count = 0;
  struct bytes run = buffer_bytes(&batches);
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    struct record_reader reader = record_reader_of(batch, &set->codecs);
    for (struct record record; record_next(&reader, &record); count++) {
      assert_true(count < set->expected.count && !record.key.data);
      assert_int_equal(record.offset, set->expected.items[count].offset);
      assert_int_equal(record.timestamp, set->expected.items[count].timestamp);
      assert_int_equal(load_i64(record.value.data), record.offset);
    }
  }
  assert_int_equal(count, set->expected.count);
  buffer_free(&batches);
}

static void a_log_copies_and_opens_old_messages(void **state) {
  for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
    struct old_set set = make_set(seed);
    struct log_bench *bench = log_bench_create((struct world_options){.seed = seed});
    if (seed % 2) {
      struct log_copied copied;
      assert_int_equal(
          log_append_as_replica(bench->log, buffer_bytes(&set.bytes), 0, &copied, NULL), ERR_NONE);
    } else {
      log_bench_stop(bench, STOP_CLEANLY);
      assert_int_equal(small_file_replace_now(bench->node->env, BENCH_FOLDER,
                                              "00000000000000000000.log", buffer_bytes(&set.bytes),
                                              NULL),
                       ERR_NONE);
      log_bench_open(bench);
      log_bench_restart(bench, STOP_BY_POWER_LOSS);
    }
    expect_records(&set, bench->log);
    assert_int_equal(bench->recovered_events, 0);
    log_bench_free(bench);
    free_set(&set);
  }
}

/* Only a change to an offset can pass, since no checksum covers those. */
static void a_damaged_message_is_refused(void **state) {
  int refused_count = 0;
  for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
    struct old_set set = make_set(seed);
    size_t position = (size_t)test_between(&set.seed, 0, (int64_t)set.bytes.size - 1);
    size_t entry = 0;
    while (entry + batch_size(set.bytes.data + entry) <= position)
      entry += batch_size(set.bytes.data + entry);
    set.bytes.data[position] ^= 0x04;
    struct upgrader upgrader = {0};
    struct buffer batches = {0};
    struct bytes run = buffer_bytes(&set.bytes);
    int32_t epoch = 0;
    refused_count += upgrader_convert(&upgrader, &run, &epoch, &batches, NULL) != ERR_NONE;
    if (position >= entry + BATCH_AT_LENGTH)
      assert_ptr_equal(run.data, set.bytes.data + entry);
    upgrader_free(&upgrader);
    buffer_free(&batches);
    free_set(&set);
  }
  assert_true(refused_count > SEED_COUNT / 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_log_copies_and_opens_old_messages),
      cmocka_unit_test(a_damaged_message_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
