#include "reports/json.h"

#include "tests/unit/test.h"

/* Bytes near the edges of UTF-8: overlong forms, surrogates and the end of Unicode. */
static const uint8_t EDGES[] = {0,    'a',  '"',  0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF,
                                0xC0, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5, 0xFF};

static void any_bytes_come_back_and_text_stays_a_string(void **state) {
  uint64_t seed = 1;
  for (int round = 0; round < 50000; round++) {
    uint8_t data[6] = {0};
    struct bytes bytes = {data, (size_t)test_between(&seed, 0, sizeof data - 1)};
    for (size_t i = 0; i < bytes.size; i++)
      data[i] = EDGES[test_between(&seed, 0, COUNT_OF(EDGES) - 1)];
    json_t *exact = json_of_bytes(bytes), *repaired = json_of_text((const char *)data);
    json_t *janssons = json_stringn((const char *)data, bytes.size);
    struct buffer back = {0};
    assert_true(json_to_bytes(exact, &back) && bytes_equal(buffer_bytes(&back), bytes));
    assert_int_equal(json_is_string(exact), janssons && !memchr(data, 0, bytes.size));
    assert_true(json_is_string(repaired));
    buffer_free(&back);
    json_decref(exact);
    json_decref(repaired);
    json_decref(janssons);
  }
}

static void only_seeds_lose_their_quotes(void **state) {
  json_t *document = json_pack("{s:o, s:s}", "seed", json_of_seed(UINT64_MAX), "note",
                               "\"seed\": \"18446744073709551615\"");
  struct buffer text = {0};
  json_render_document(document, &text);
  assert_string_equal(buffer_text(&text),
                      "{\n  \"seed\": 18446744073709551615,\n"
                      "  \"note\": \"\\\"seed\\\": \\\"18446744073709551615\\\"\"\n}\n");
  buffer_free(&text);
  json_decref(document);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_bytes_come_back_and_text_stays_a_string),
      cmocka_unit_test(only_seeds_lose_their_quotes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
