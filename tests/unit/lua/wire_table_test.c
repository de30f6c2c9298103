#include "lua/wire_table.h"

#include "broker/base/text.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/records.h"
#include "tests/unit/test.h"

struct trial {
  struct sandbox sandbox;
  struct arena arena;
  const struct wire_type *type;
  const char *table;
  void *message;
};

/* Reads the table, and then what the message becomes in Lua, so that both ways are tried. */
static void convert(void *context) {
  struct trial *trial = context;
  lua_State *lua = trial->sandbox.state;
  sandbox_load(lua, "@table", bytes_of_text(lua_pushfstring(lua, "return %s", trial->table)));
  lua_call(lua, 0, 1);
  wire_table_push(lua, trial->type, wire_table_read(lua, -1, trial->type, &trial->arena));
  trial->message = wire_table_read(lua, -1, trial->type, &trial->arena);
}

static void begin(struct trial *trial, const struct wire_type *type, const char *table) {
  *trial = (struct trial){.type = type, .table = table};
  sandbox_open(&trial->sandbox, "test");
  sandbox_enter(&trial->sandbox, convert, trial);
}

static void end(struct trial *trial) {
  sandbox_close(&trial->sandbox);
  arena_free(&trial->arena);
}

static void values_and_defaults_survive_both_ways(void **state) {
  struct trial trial;
  begin(&trial, &produce_request_type,
        "{ acks = -1, topic_data = { { name = 't', topic_id = 'AAAAAAAAAAAAAAAAAAAAAQ',"
        "  partition_data = { {}, { index = 7.0, records = 'a\\0b' } } } } }");
  const struct produce_request *request = trial.message;
  assert_non_null(request);
  assert_null(request->transactional_id);
  assert_int_equal(request->acks, -1);
  assert_string_equal(request->topic_data[0].name, "t");
  assert_int_equal(request->topic_data[0].topic_id.bytes[15], 1);
  assert_int_equal(request->topic_data[0].partition_data_count, 2);
  assert_int_equal(request->topic_data[0].partition_data[1].index, 7);
  assert_int_equal(request->topic_data[0].partition_data[1].records.bytes.size, 3);
  end(&trial);
}

static void every_message_converts_from_nothing(void **state) {
  for (const struct wire_api *const *api = wire_apis; *api; api++) {
    struct trial request, response;
    begin(&request, (*api)->request, "{}");
    begin(&response, (*api)->response, "{}");
    assert_true(request.message && response.message);
    end(&request);
    end(&response);
  }
}

static void what_does_not_fit_is_refused(void **state) {
  const char *cases[][2] = {
      {"{ timeout_ms = 1 << 31 }", "'timeout_ms' must be a whole number"},
      {"{ timeout_ms = 0.5 }", "'timeout_ms' must be a whole number"},
      {"{ timeout_ms = '1' }", "must be a number, not a string"},
      {"{ validate_only = 1 }", "must be a boolean"},
      {"{ topics = 'x' }", "must be a table"},
      {"{ topics = { 1 } }", "must be a table"},
      {"{ topics = { { name = 'a\\0' } } }", "free of zero bytes"},
      {"{ topics = { { nam = 'a' } } }", "has a field that"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct trial trial;
    begin(&trial, &create_topics_request_type, cases[i][0]);
    assert_null(trial.message);
    assert_non_null(strstr(trial.sandbox.error, cases[i][1]));
    end(&trial);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(values_and_defaults_survive_both_ways),
      cmocka_unit_test(every_message_converts_from_nothing),
      cmocka_unit_test(what_does_not_fit_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
