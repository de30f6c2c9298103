#include "broker/metadata/topic_config.h"

#include "broker/base/text.h"
#include "broker/metadata/image.h"
#include "tests/unit/test.h"

static void values_are_checked_by_their_type(void **state) {
  static const struct {
    const char *key, *good, *bad;
  } cases[] = {
      {"cleanup.policy", "compact, delete", "compact,shred"},
      {"compression.type", "zstd", "ZSTD"},
      {"compression.gzip.level", "-1", "0"},
      {"compression.lz4.level", "17", "18"},
      {"min.insync.replicas", " 2 ", "0"},
      {"segment.bytes", "2147483647", "2147483648"},
      {"retention.ms", "-1", "-2"},
      {"flush.ms", "9223372036854775807", "1.5"},
      {"min.cleanable.dirty.ratio", "0.01", "nan"},
      {"unclean.leader.election.enable", "TRUE", "yes"},
      {"mirror.replication.throttled.replicas", "*", "0:1,*"},
      {"leader.replication.throttled.replicas", "0:1, 1:2", "0:"},
      {"message.timestamp.type", "LogAppendTime", NULL},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct error error;
    assert_int_equal(topic_config_check(cases[i].key, cases[i].good, NULL), ERR_NONE);
    assert_int_equal(topic_config_check(cases[i].key, cases[i].bad, &error), ERR_INVALID_CONFIG);
    assert_non_null(strstr(error.message, cases[i].key));
  }
  assert_int_equal(topic_config_check("retention.hours", "1", NULL), ERR_INVALID_CONFIG);
}

static void assert_listed(struct topic_config_list list, const char *key, const char *value,
                          enum config_source source) {
  int32_t at = 0;
  while (at < list.count - 1 && !text_equal(list.entries[at].key, key))
    at++;
  assert_string_equal(list.entries[at].key, key);
  assert_string_equal(list.entries[at].value, value);
  assert_int_equal(list.entries[at].source, source);
}

static void overrides_lie_over_the_brokers_defaults(void **state) {
  struct properties settings = {0}, overrides = {0};
  struct broker_config defaults;
  struct arena arena = {0};
  properties_set(&settings, "log.dirs", "/data");
  properties_set(&settings, "min.insync.replicas", "2");
  assert_int_equal(broker_config_load(&defaults, &settings, NULL), ERR_NONE);
  properties_set(&overrides, "segment.bytes", "4096");
  properties_set(&overrides, "cleanup.policy", "delete,compact");
  properties_set(&overrides, "unclean.leader.election.enable", "True");

  struct topic_config config = topic_config_of(&defaults, &overrides);
  assert_int_equal(config.segment_bytes, 4096);
  assert_true(config.compacts && config.unclean_leader_election && !config.uses_log_append_time);
  assert_int_equal(topic_config_min_isr(&config, 3), 2);
  assert_int_equal(topic_config_min_isr(&config, 1), 1);

  struct topic_config_list list = topic_config_list(&defaults, &overrides, &arena);
  assert_listed(list, "segment.bytes", "4096", CONFIG_SOURCE_TOPIC);
  assert_listed(list, "min.insync.replicas", "2", CONFIG_SOURCE_BROKER);
  assert_listed(list, "segment.ms", "604800000", CONFIG_SOURCE_DEFAULT);
  for (int32_t i = 0; i < list.count; i++) {
    assert_int_equal(topic_config_check(list.entries[i].key, list.entries[i].value, NULL),
                     ERR_NONE);
    assert_true(i == 0 || strcmp(list.entries[i - 1].key, list.entries[i].key) < 0);
  }
  arena_free(&arena);
  broker_config_free(&defaults);
  properties_free(&settings);
  properties_free(&overrides);
}

static void topic_names_follow_kafkas_rules(void **state) {
  char longest[251] = {0};
  memset(longest, 'x', 249);
  assert_int_equal(topic_name_check(longest, NULL), ERR_NONE);
  assert_int_equal(topic_name_check("Orders_1.eu-west", NULL), ERR_NONE);
  longest[249] = 'x';
  const char *const illegal[] = {"", ".", "..", "a/b", "a b", "caf\xc3\xa9", longest};
  for (size_t i = 0; i < COUNT_OF(illegal); i++)
    assert_int_equal(topic_name_check(illegal[i], NULL), ERR_INVALID_TOPIC_EXCEPTION);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(values_are_checked_by_their_type),
      cmocka_unit_test(overrides_lie_over_the_brokers_defaults),
      cmocka_unit_test(topic_names_follow_kafkas_rules),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
