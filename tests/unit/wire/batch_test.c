#include "tests/unit/test.h"

#include "broker/base/memory.h"
#include "broker/wire/batch_control.h"
#include "broker/wire/batch_validation.h"
#include "broker/wire/crc32c.h"

enum { MAX_RECORDS = 12, MAX_HEADERS = 3, POOL_BYTES = 80000 };

struct bench {
  struct codecs codecs;
  struct batch_builder builder;
  struct buffer buffer;
  uint8_t pool[POOL_BYTES]; /* compressible noise, which keys and values borrow from */
};

struct sample {
  int64_t timestamp;
  struct bytes key, value;
  size_t header_count;
  struct record_header headers[MAX_HEADERS];
};

static const struct batch_rules LAX = {.max_batch_bytes = INT32_MAX};

static int set_up(void **state) {
  struct bench *bench = *state = NEW(struct bench);
  uint64_t seed = 1;
  for (size_t i = 0; i < POOL_BYTES; i++)
    bench->pool[i] = (uint8_t)test_between(&seed, 'a', 'd');
  return 0;
}

static int tear_down(void **state) {
  struct bench *bench = *state;
  codecs_free(&bench->codecs);
  batch_builder_free(&bench->builder);
  buffer_free(&bench->buffer);
  free(bench);
  return 0;
}

static struct bytes random_bytes(struct bench *bench, uint64_t *seed, int64_t max_size) {
  int64_t size = test_between(seed, -1, test_between(seed, 0, 1) ? 2 : max_size);
  if (size < 0)
    return (struct bytes){0};
  return (struct bytes){bench->pool + test_between(seed, 0, POOL_BYTES - size), (size_t)size};
}

static uint8_t *build_random(struct bench *bench, uint64_t *seed, enum compression compression,
                             int64_t max_value_bytes, struct sample samples[MAX_RECORDS]) {
  batch_builder_begin(&bench->builder, (struct batch_options){.compression = compression});
  for (int64_t i = 0, count = test_between(seed, 1, MAX_RECORDS); i < count; i++) {
    struct sample *sample = &samples[i];
    sample->timestamp = test_between(seed, 0, INT64_C(1) << 41);
    sample->key = random_bytes(bench, seed, 20);
    sample->value = random_bytes(bench, seed, max_value_bytes);
    sample->header_count = (size_t)test_between(seed, 0, MAX_HEADERS);
    for (size_t h = 0; h < sample->header_count; h++)
      sample->headers[h] = (struct record_header){{bench->pool, h}, random_bytes(bench, seed, 200)};
    batch_builder_add_with_headers(&bench->builder, sample->timestamp, sample->key, sample->value,
                                   sample->headers, sample->header_count);
  }
  return batch_builder_finish(&bench->builder, &bench->codecs);
}

static uint8_t *build_pair(struct bench *bench, struct batch_options options) {
  batch_builder_begin(&bench->builder, options);
  batch_builder_add(&bench->builder, 2000, bytes_of_text("k"), bytes_of_text("v"));
  batch_builder_add(&bench->builder, 1000, (struct bytes){0}, bytes_of_text("w"));
  return batch_builder_finish(&bench->builder, &bench->codecs);
}

static void assert_same_bytes(struct bytes actual, struct bytes expected) {
  assert_int_equal(actual.data == NULL, expected.data == NULL);
  assert_int_equal(actual.size, expected.size);
  assert_memory_equal(actual.data, expected.data, expected.size);
}

static void assert_record(const struct record *record, const struct sample *sample) {
  assert_int_equal(record->timestamp, sample->timestamp);
  assert_same_bytes(record->key, sample->key);
  assert_same_bytes(record->value, sample->value);
  assert_int_equal(record->header_count, sample->header_count);
  struct bytes rest = record->headers;
  struct record_header header;
  for (size_t i = 0; i < sample->header_count; i++) {
    assert_true(record_next_header(&rest, &header));
    assert_same_bytes(header.key, sample->headers[i].key);
    assert_same_bytes(header.value, sample->headers[i].value);
  }
  assert_false(record_next_header(&rest, &header));
}

static error_code validate(struct bench *bench, uint8_t *batch, struct batch_rules rules) {
  return batch_validate(batch, batch_size(batch), &rules, &bench->codecs, NULL);
}

static void crc_matches_the_standard_check_value(void **state) {
  assert_int_equal(crc32c(bytes_of_text("123456789")), 0xE3069283);
  /* Short and long inputs take different paths. Each is held against the definition. */
  uint8_t input[1000];
  uint32_t expected = UINT32_MAX;
  for (size_t size = 0; size < sizeof input; size++) {
    assert_int_equal(crc32c((struct bytes){input, size}), ~expected);
    expected ^= input[size] = (uint8_t)(size * 37 + size / 256);
    for (int bit = 0; bit < 8; bit++)
      expected = expected >> 1 ^ (expected & 1 ? 0x82F63B78 : 0);
  }
}

static void records_round_trip_in_every_codec(void **state) {
  struct bench *bench = *state;
  for (uint64_t round = 0; round < 300; round++) {
    uint64_t seed = round;
    struct sample samples[MAX_RECORDS] = {0};
    uint8_t *batch = build_random(bench, &seed, round % COMPRESSION_COUNT,
                                  round < 20 ? POOL_BYTES : 300, samples);
    uint32_t crc = batch_crc(batch);
    assert_int_equal(validate(bench, batch, LAX), ERR_NONE);
    batch_set_base_offset(batch, 100);
    assert_int_equal(batch_crc(batch), crc);
    struct record_reader reader = record_reader_of(batch, &bench->codecs);
    int32_t count = 0;
    for (struct record record; record_next(&reader, &record); count++) {
      assert_int_equal(record.offset, 100 + count);
      assert_record(&record, &samples[count]);
    }
    assert_int_equal(reader.error, ERR_NONE);
    assert_int_equal(count, bench->builder.record_count);
  }
}

/* The copy is exactly as long as the input, so that a sanitizer sees any read beyond it. */
static void mutated_batches_are_refused_or_readable(void **state) {
  struct bench *bench = *state;
  size_t refused = 0;
  for (uint64_t round = 0; round < 4000; round++) {
    uint64_t seed = round;
    struct sample samples[MAX_RECORDS] = {0};
    const uint8_t *batch = build_random(bench, &seed, round % COMPRESSION_COUNT, 60, samples);
    size_t size = batch_size(batch) - (size_t)(round % 7 == 0 ? test_between(&seed, 1, 20) : 0);
    uint8_t *copy = memory_duplicate(batch, size);
    store_i32(copy + BATCH_AT_LENGTH, (int32_t)size - BATCH_PREFIX_BYTES);
    for (int64_t i = test_between(&seed, 1, 3); i > 0; i--) {
      int64_t position = test_between(&seed, 0, (int64_t)size - 1);
      copy[position] = (uint8_t)test_random(&seed);
    }
    if (batch_status_of((struct bytes){copy, size}) == BATCH_OK)
      batch_update_crc(copy);
    if (batch_validate(copy, size, &LAX, &bench->codecs, NULL) == ERR_NONE) {
      struct record_reader reader = record_reader_of(copy, &bench->codecs);
      for (struct record record; record_next(&reader, &record);)
        assert_true(record.timestamp <= batch_max_timestamp(copy));
      assert_int_equal(reader.error, ERR_NONE);
    } else {
      refused++;
    }
    free(copy);
    /* A failure must leave the contexts fit for the next batch. */
    assert_int_equal(validate(bench, (uint8_t *)batch, LAX), ERR_NONE);
  }
  assert_in_range(refused, 2000, 3999);
}

static void a_run_may_end_in_a_cut_off_batch(void **state) {
  struct bench *bench = *state;
  struct bytes one = batch_bytes(build_pair(bench, (struct batch_options){0}));
  buffer_put(&bench->buffer, one.data, one.size);
  buffer_put(&bench->buffer, one.data, one.size);
  for (size_t size = 0; size <= bench->buffer.size; size++) {
    struct bytes run = {bench->buffer.data, size};
    size_t count = 0;
    while (batch_next(&run))
      count++;
    assert_int_equal(count, size / one.size);
    assert_int_equal(batch_status_of(run), size % one.size ? BATCH_CUT_OFF : BATCH_END);
    assert_int_equal(batch_run_error(run, NULL), ERR_NONE);
  }
}

static void old_formats_are_told_from_garbage(void **state) {
  struct bench *bench = *state;
  uint8_t message[34] = {[BATCH_AT_LENGTH + 3] = 22, [BATCH_AT_MAGIC] = 1};
  struct bytes run = {message, sizeof message};
  struct error error;
  assert_null(batch_next(&run));
  assert_int_equal(batch_run_error(run, &error), ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT);
  assert_non_null(strstr(error.message, "format 1"));
  assert_int_equal(batch_validate(message, sizeof message, &LAX, &bench->codecs, NULL),
                   ERR_INVALID_RECORD);
  memset(message, 0, sizeof message);
  assert_int_equal(batch_run_error(run, NULL), ERR_CORRUPT_MESSAGE);
}

/* kafka-python fails on little-endian versions in snappy's header, and Java on linked lz4 blocks.
 */
static void framings_are_those_that_java_reads(void **state) {
  struct bench *bench = *state;
  uint8_t *batch = build_pair(bench, (struct batch_options){.compression = COMPRESSION_SNAPPY});
  assert_memory_equal(batch + BATCH_HEADER_BYTES, "\x82SNAPPY\0\0\0\0\1\0\0\0\1", 16);
  codecs_compress(&bench->codecs, COMPRESSION_LZ4, (struct bytes){bench->pool, POOL_BYTES},
                  &bench->buffer);
  assert_memory_equal(bench->buffer.data, "\x04\x22\x4D\x18\x60", 5);
}

static void raw_snappy_is_read(void **state) {
  struct bench *bench = *state;
  struct bytes raw = bytes_of_text("\x05\x10hello");
  assert_int_equal(codecs_decompress(&bench->codecs, COMPRESSION_SNAPPY, raw, 5, &bench->buffer),
                   ERR_NONE);
  assert_string_equal(buffer_text(&bench->buffer), "hello");
}

static void decompression_reads_every_frame_within_its_bound(void **state) {
  struct bench *bench = *state;
  for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++) {
    struct buffer output = {0};
    bench->buffer.size = 0;
    for (size_t i = 0; i < POOL_BYTES; i += POOL_BYTES / 2)
      codecs_compress(&bench->codecs, codec, (struct bytes){bench->pool + i, POOL_BYTES / 2},
                      &bench->buffer);
    struct bytes input = buffer_bytes(&bench->buffer);
    assert_int_equal(codecs_decompress(&bench->codecs, codec, input, POOL_BYTES - 1, &output),
                     ERR_MESSAGE_TOO_LARGE);
    assert_int_equal(codecs_decompress(&bench->codecs, codec, input, POOL_BYTES, &output),
                     ERR_NONE);
    assert_true(bytes_equal(buffer_bytes(&output), (struct bytes){bench->pool, POOL_BYTES}));
    buffer_free(&output);
  }
}

/* sarama runs out of bytes on a marker without a value. */
static void markers_have_kafkas_layout(void **state) {
  struct bench *bench = *state;
  struct transaction_marker marker = {7, 3, 9, true};
  uint8_t *batch = batch_build_marker(&bench->builder, marker, 0);
  assert_true(batch_is_transactional(batch) && batch_crc_is_valid(batch));
  assert_int_equal(batch_size(batch), BATCH_HEADER_BYTES + 17);
  assert_memory_equal(batch + BATCH_HEADER_BYTES, "\x20\0\0\0\x08\0\0\0\1\x0C\0\0\0\0\0\x09\0", 17);
  marker = (struct transaction_marker){0};
  assert_true(batch_read_marker(batch, &marker));
  assert_true(marker.commit && marker.producer_id == 7 && marker.producer_epoch == 3 &&
              marker.coordinator_epoch == 9);
  assert_int_equal(validate(bench, batch, LAX), ERR_INVALID_RECORD);
}

static void pid_resets_differ_by_their_id(void **state) {
  struct bench *bench = *state;
  uint32_t crc = batch_crc(batch_build_pid_reset(&bench->builder, (struct uuid){{1}}, 5));
  uint8_t *batch = batch_build_pid_reset(&bench->builder, (struct uuid){{2}}, 5);
  struct bytes value;
  assert_int_not_equal(batch_crc(batch), crc);
  assert_int_equal(batch_producer_id(batch), NO_PRODUCER_ID);
  assert_int_equal(batch_control_type(batch, &value), CONTROL_MIRROR_PID_RESET);
  assert_memory_equal(value.data, "\0\0\1\x7F\x10\2", 6);
  assert_false(batch_read_marker(batch, &(struct transaction_marker){0}));
  assert_int_equal(batch_control_type(build_pair(bench, (struct batch_options){0}), NULL),
                   CONTROL_NONE);
}

static void a_wrong_byte_gets_kafkas_code(void **state) {
  static const struct {
    size_t position;
    uint8_t value;
    error_code expected;
  } CASES[] = {
      {BATCH_AT_MAGIC, 3, ERR_CORRUPT_MESSAGE},
      {BATCH_AT_ATTRIBUTES + 1, 5, ERR_UNSUPPORTED_COMPRESSION_TYPE},
      {BATCH_AT_ATTRIBUTES + 1, COMPRESSION_GZIP, ERR_CORRUPT_MESSAGE},
      {BATCH_AT_ATTRIBUTES + 1, BATCH_TRANSACTIONAL, ERR_INVALID_RECORD},
      {BATCH_AT_BASE_OFFSET + 7, 5, ERR_INVALID_RECORD},
      {BATCH_AT_LAST_OFFSET_DELTA + 3, 2, ERR_INVALID_RECORD},
      {BATCH_AT_PRODUCER_ID, 0, ERR_INVALID_RECORD},
      {BATCH_AT_RECORD_COUNT + 3, 0, ERR_INVALID_RECORD},
      {BATCH_HEADER_BYTES, 2, ERR_INVALID_RECORD},     /* the first record's length */
      {BATCH_HEADER_BYTES + 3, 2, ERR_INVALID_RECORD}, /* its offset delta */
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    uint8_t *batch = build_pair(*state, (struct batch_options){0});
    batch[CASES[i].position] = CASES[i].value;
    batch_update_crc(batch);
    assert_int_equal(validate(*state, batch, LAX), CASES[i].expected);
  }
}

static void a_produce_obeys_the_topics_rules(void **state) {
  struct bench *bench = *state;
  uint8_t *batch = build_pair(bench, (struct batch_options){.compression = COMPRESSION_ZSTD});
  int32_t size = (int32_t)batch_size(batch);
  assert_int_equal(validate(bench, batch, (struct batch_rules){.max_batch_bytes = size - 1}),
                   ERR_MESSAGE_TOO_LARGE);
  assert_int_equal(
      validate(bench, batch, (struct batch_rules){.max_batch_bytes = size, .needs_keys = true}),
      ERR_INVALID_RECORD);
  assert_int_equal(
      validate(bench, batch, (struct batch_rules){.max_batch_bytes = size, .refuses_zstd = true}),
      ERR_UNSUPPORTED_COMPRESSION_TYPE);
  buffer_put(&bench->buffer, batch, (size_t)size);
  buffer_put(&bench->buffer, batch, (size_t)size);
  assert_int_equal(
      batch_validate(bench->buffer.data, bench->buffer.size, &LAX, &bench->codecs, NULL),
      ERR_INVALID_RECORD);
  batch[BATCH_AT_CRC] ^= 1;
  assert_int_equal(validate(bench, batch, LAX), ERR_CORRUPT_MESSAGE);
}

static void each_refused_record_is_named(void **state) {
  struct bench *bench = *state;
  struct bytes key = bytes_of_text("key");
  batch_builder_begin(&bench->builder, (struct batch_options){0});
  batch_builder_add(&bench->builder, 990, key, key);
  batch_builder_add(&bench->builder, 1000, (struct bytes){0}, key);
  batch_builder_add(&bench->builder, 1021, key, key);
  batch_builder_add(&bench->builder, 1020, key, key);
  batch_builder_add(&bench->builder, 989, key, key);
  struct refused_records refused = {0};
  struct batch_rules rules = {.max_batch_bytes = 1000,
                              .needs_keys = true,
                              .bounds_timestamps = true,
                              .before_max_ms = 10,
                              .after_max_ms = 20,
                              .wall_ms = 1000,
                              .refused = &refused};
  assert_int_equal(validate(bench, batch_builder_finish(&bench->builder, NULL), rules),
                   ERR_INVALID_TIMESTAMP);
  assert_int_equal(refused.count, 3);
  assert_true(refused.items[0].index == 1 && refused.items[1].index == 2 &&
              refused.items[2].index == 4);
  free(refused.items);
}

/* sarama leaves it at -1. A broker that trusts that expires the producer at once, refuses its next
 * sequence, and finds none of its records by time. */
static void validation_sets_the_maximum_timestamp(void **state) {
  struct bench *bench = *state;
  uint8_t *batch = build_pair(bench, (struct batch_options){0});
  store_i64(batch + BATCH_AT_MAX_TIMESTAMP, NO_TIMESTAMP);
  batch_update_crc(batch);
  assert_int_equal(validate(bench, batch, LAX), ERR_NONE);
  assert_int_equal(batch_max_timestamp(batch), 2000);
  assert_true(batch_crc_is_valid(batch));

  struct batch_rules rules = {.max_batch_bytes = 1000, .log_append_time = true, .wall_ms = 77};
  assert_int_equal(validate(bench, batch, rules), ERR_NONE);
  assert_true(batch_crc_is_valid(batch));
  struct record_reader reader = record_reader_of(batch, NULL);
  struct record record;
  assert_true(record_next(&reader, &record));
  assert_int_equal(record.timestamp, 77);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(crc_matches_the_standard_check_value),
      TEST(records_round_trip_in_every_codec),
      TEST(mutated_batches_are_refused_or_readable),
      TEST(a_run_may_end_in_a_cut_off_batch),
      TEST(old_formats_are_told_from_garbage),
      TEST(framings_are_those_that_java_reads),
      TEST(raw_snappy_is_read),
      TEST(decompression_reads_every_frame_within_its_bound),
      TEST(markers_have_kafkas_layout),
      TEST(pid_resets_differ_by_their_id),
      TEST(a_wrong_byte_gets_kafkas_code),
      TEST(a_produce_obeys_the_topics_rules),
      TEST(each_refused_record_is_named),
      TEST(validation_sets_the_maximum_timestamp),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
