#include "tests/unit/test.h"

#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/records.h"
#include "tests/unit/wire/random_message.h"

static struct bytes random_text(uint64_t *seed, struct arena *arena) {
  size_t size = (size_t)test_between(seed, 0, test_random(seed) % 8 == 0 ? 300 : 12);
  uint8_t *text = arena_zeroed(arena, size + 1);
  for (size_t i = 0; i < size; i++)
    text[i] = (uint8_t)test_between(seed, 1, 255);
  return (struct bytes){text, size};
}

static void fill_with_noise(struct message_maker *maker, const struct wire_field *field,
                            void *value) {
  switch (field->kind) {
  case WIRE_BOOL:
    *(bool *)value = test_random(&maker->seed) & 1;
    break;
  case WIRE_STRING:
    *(const char **)value = (const char *)random_text(&maker->seed, &maker->arena).data;
    break;
  case WIRE_RAW_STRING:
  case WIRE_BYTES:
  case WIRE_RECORDS:
    *(struct bytes *)value = random_text(&maker->seed, &maker->arena);
    break;
  default:
    for (size_t i = 0; i < field->item_size; i++)
      ((uint8_t *)value)[i] = (uint8_t)test_random(&maker->seed);
  }
}

static void assert_same_message(const struct wire_type *type, int16_t version, const void *a,
                                const void *b) {
  struct buffer texts[2] = {{0}};
  wire_print(type, version, a, &texts[0]);
  wire_print(type, version, b, &texts[1]);
  assert_string_equal(buffer_text(&texts[0]), buffer_text(&texts[1]));
  buffer_free(&texts[0]);
  buffer_free(&texts[1]);
}

/* Each prefix lies in memory of its own, so that the sanitizer sees a read past its end. */
static void check_damage(const struct wire_type *type, int16_t version, struct bytes encoded,
                         uint64_t *seed) {
  struct arena arena = {0};
  size_t size = (size_t)test_between(seed, 0, (int64_t)encoded.size - 1);
  uint8_t *damaged = memory_duplicate(encoded.data, size);
  assert_null(wire_decode(type, version, (struct bytes){damaged, size}, &arena));
  free(damaged);
  damaged = memory_duplicate(encoded.data, encoded.size);
  damaged[size] = (uint8_t)test_random(seed);
  const void *decoded = wire_decode(type, version, (struct bytes){damaged, encoded.size}, &arena);
  if (decoded)
    assert_same_message(type, version, decoded, wire_copy(type, decoded, &arena));
  free(damaged);
  arena_free(&arena);
}

static void check_round_trip(const struct wire_type *type, int16_t version, uint64_t *seed) {
  struct message_maker maker = {.seed = test_random(seed), .fill = fill_with_noise};
  struct arena arena = {0};
  struct buffer encoded = {0};
  const void *message = wire_copy(type, random_message(&maker, type, version), &arena);
  arena_free(&maker.arena);
  wire_encode(type, version, message, &encoded);
  if (encoded.size > 0) {
    const void *decoded = wire_decode(type, version, buffer_bytes(&encoded), &arena);
    assert_non_null(decoded);
    assert_same_message(type, version, message, decoded);
    check_damage(type, version, buffer_bytes(&encoded), seed);
  }
  buffer_free(&encoded);
  arena_free(&arena);
}

static void every_version_round_trips_and_survives_damage(void **state) {
  uint64_t seed = 1;
  for (const struct wire_api *const *api = wire_apis; *api; api++) {
    assert_ptr_equal(wire_api_of_key((*api)->key), *api);
    for (int version = (*api)->min_version; version <= (*api)->max_version; version++) {
      for (int round = 0; round < 10; round++) {
        check_round_trip((*api)->request, (int16_t)version, &seed);
        check_round_trip((*api)->response, (int16_t)version, &seed);
      }
    }
  }
}

static void assert_encodes_as(const struct wire_type *type, int16_t version, const void *message,
                              const uint8_t *expected, size_t size) {
  struct buffer encoded = {0};
  wire_encode(type, version, message, &encoded);
  assert_int_equal(encoded.size, size);
  assert_memory_equal(encoded.data, expected, size);
  buffer_free(&encoded);
}

static void classic_and_flexible_layouts_follow_the_protocol(void **state) {
  struct metadata_request request = {.topics = &(struct metadata_request_topic){.name = "ab"},
                                     .topics_count = 1,
                                     .allow_auto_topic_creation = true};
  const uint8_t classic[] = {0, 0, 0, 1, 0, 2, 'a', 'b', 1};
  const uint8_t flexible[] = {2, 3, 'a', 'b', 0, 1, 0, 0, 0};
  assert_encodes_as(&metadata_request_type, 4, &request, classic, sizeof classic);
  assert_encodes_as(&metadata_request_type, 9, &request, flexible, sizeof flexible);
  request.topics_count = WIRE_NULL;
  const uint8_t all_topics[] = {0xFF, 0xFF, 0xFF, 0xFF};
  assert_encodes_as(&metadata_request_type, 1, &request, all_topics, sizeof all_topics);
}

static void tagged_fields_are_written_only_when_set_and_unknown_ones_skipped(void **state) {
  struct api_versions_response response = api_versions_response_default;
  const uint8_t plain[] = {0, 0, 1, 0, 0, 0, 0, 0};
  assert_encodes_as(&api_versions_response_type, 3, &response, plain, sizeof plain);
  response.finalized_features_epoch = 5;
  const uint8_t tagged[] = {0, 0, 1, 0, 0, 0, 0, 1, 1, 8, 0, 0, 0, 0, 0, 0, 0, 5};
  assert_encodes_as(&api_versions_response_type, 3, &response, tagged, sizeof tagged);

  const uint8_t with_unknown[] = {0, 0, 1, 0, 0, 0, 0, 2, 3, 1, 1, 99, 2, 7, 7};
  struct arena arena = {0};
  const struct api_versions_response *decoded = wire_decode(
      &api_versions_response_type, 3, (struct bytes){with_unknown, sizeof with_unknown}, &arena);
  assert_non_null(decoded);
  assert_true(decoded->zk_migration_ready);
  assert_int_equal(decoded->finalized_features_epoch, -1);
  arena_free(&arena);
}

static void a_missing_record_set_is_written_empty(void **state) {
  struct fetch_response_partition partition = fetch_response_partition_default;
  struct fetch_response response = {
      .responses = &(struct fetch_response_topic){"t", {{0}}, &partition, 1}, .responses_count = 1};
  struct buffer encoded = {0};
  wire_encode(&fetch_response_type, 4, &response, &encoded);
  assert_int_equal(load_i32(encoded.data + encoded.size - 4), 0);
  buffer_free(&encoded);
}

static void a_count_beyond_the_input_is_refused(void **state) {
  const uint8_t huge[] = {0x7F, 0xFF, 0xFF, 0xFF, 0, 0};
  struct arena arena = {0};
  assert_null(wire_decode(&metadata_request_type, 1, (struct bytes){huge, sizeof huge}, &arena));
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_version_round_trips_and_survives_damage),
      cmocka_unit_test(classic_and_flexible_layouts_follow_the_protocol),
      cmocka_unit_test(tagged_fields_are_written_only_when_set_and_unknown_ones_skipped),
      cmocka_unit_test(a_missing_record_set_is_written_empty),
      cmocka_unit_test(a_count_beyond_the_input_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
