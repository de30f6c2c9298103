#include "tests/unit/test.h"

#include "broker/log/key_map.h"

enum { KEY_COUNT = 5000 };

static struct bytes key_of(const int64_t *number) {
  return (struct bytes){(const uint8_t *)number, sizeof *number};
}

static void every_key_keeps_its_last_offset_as_the_map_grows(void **state) {
  struct key_map map = {0};
  for (int64_t i = 0; i < KEY_COUNT; i++) {
    int64_t earlier = i / 2;
    assert_int_equal(key_map_get(&map, key_of(&i)), -1);
    key_map_put(&map, key_of(&i), i);
    assert_int_equal(key_map_get(&map, key_of(&earlier)), earlier);
  }
  size_t size_bytes = map.size_bytes;
  for (int64_t i = 0; i < KEY_COUNT; i += 2)
    key_map_put(&map, key_of(&i), KEY_COUNT + i);
  assert_int_equal(map.size_bytes, size_bytes);
  for (int64_t i = 0; i < KEY_COUNT; i++)
    assert_int_equal(key_map_get(&map, key_of(&i)), i % 2 ? i : KEY_COUNT + i);
  key_map_free(&map);
}

static void keys_differ_by_their_length(void **state) {
  static const uint8_t ZEROS[20];
  struct key_map map = {0};
  for (size_t size = 0; size <= sizeof ZEROS; size++)
    key_map_put(&map, (struct bytes){ZEROS, size}, (int64_t)size);
  for (size_t size = 0; size <= sizeof ZEROS; size++)
    assert_int_equal(key_map_get(&map, (struct bytes){ZEROS, size}), size);
  key_map_free(&map);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_key_keeps_its_last_offset_as_the_map_grows),
      cmocka_unit_test(keys_differ_by_their_length),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
