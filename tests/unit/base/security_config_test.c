#include "broker/base/broker_config.h"
#include "broker/base/jaas.h"
#include "broker/base/metrics.h"
#include "broker/base/text.h"
#include "tests/unit/test.h"

#define PLAIN "org.apache.kafka.common.security.plain.PlainLoginModule required "
#define SASL_LISTENER "listeners=SASL_PLAINTEXT://a:1\nsasl.enabled.mechanisms=PLAIN\n"

static void jaas_options_may_be_bare_quoted_or_escaped(void **state) {
  struct properties options = {0};
  assert_int_equal(jaas_parse("key", " " PLAIN "a=bare\n b = \"x;\\\"=\\\\ y\" c='' ; ",
                              "PlainLoginModule", &options, NULL),
                   ERR_NONE);
  assert_string_equal(properties_get(&options, "a"), "bare");
  assert_string_equal(properties_get(&options, "b"), "x;\"=\\ y");
  assert_string_equal(properties_get(&options, "c"), "");
  properties_free(&options);
}

static void malformed_jaas_is_refused_and_never_quoted(void **state) {
  static const char *const TEXTS[] = {NULL,
                                      "",
                                      "hunter2",
                                      "ScramLoginModule required p=hunter2;",
                                      "PlainLoginModule p=hunter2;",
                                      PLAIN "p=hunter2",
                                      PLAIN "p=\"hunter2;",
                                      PLAIN "hunter2;",
                                      PLAIN "p=;",
                                      PLAIN "=hunter2;",
                                      PLAIN "p=\"hunter2\\",
                                      PLAIN "; hunter2"};
  for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
    struct properties options = {0};
    struct error error;
    assert_int_equal(jaas_parse("the.key", TEXTS[i], "PlainLoginModule", &options, &error),
                     ERR_INVALID_CONFIG);
    assert_true(text_starts_with(error.message, "the.key"));
    assert_null(strstr(error.message, "hunter2"));
    properties_free(&options);
  }
}

static void the_first_rule_that_matches_names_the_user(void **state) {
  static const char RULES[] =
      "RULE:^CN=(.*?),OU=Services.*$/$1/L, RULE:^CN=(.*),OU=(.*)$/$2\\/$1$3/U,"
      "RULE:^CN=([a-z]{1,3})(x)?$/$1$2$10/";
  static const char *const CASES[][2] = {{"CN=Duke,OU=Services,O=X", "duke"},
                                         {"CN=ann,OU=ops", "OPS/ANN$3"},
                                         {"CN=bo", "bobo0"},
                                         {"O=X,CN=bo", NULL}};
  struct principal_rules rules = {0};
  assert_int_equal(principal_rules_parse(&rules, RULES, NULL), ERR_NONE);
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    char *name = principal_rules_apply(&rules, CASES[i][0]);
    assert_true(text_equal(name, CASES[i][1]));
    free(name);
  }
  principal_rules_free(&rules);
  static const char *const MALFORMED[] = {"RULE:(/x/", "RULE:a/b", "RULE:a/b/X", "DEFAULTS", "x"};
  for (size_t i = 0; i < COUNT_OF(MALFORMED); i++) {
    assert_int_equal(principal_rules_parse(&rules, MALFORMED[i], NULL), ERR_INVALID_CONFIG);
    principal_rules_free(&rules);
  }
}

static error_code load(struct broker_config *config, const char *text, struct error *error) {
  struct properties properties = {0};
  assert_int_equal(properties_parse(&properties, bytes_of_text(text), NULL), ERR_NONE);
  properties_set(&properties, "log.dirs", "/data");
  error_code code = broker_config_load(config, &properties, error);
  properties_free(&properties);
  return code;
}

static void a_listeners_own_keys_beat_the_general_ones(void **state) {
  static const char TEXT[] =
      "listeners=OUT://a:1,IN://a:2,CERTS://a:3,CONTROLLER://a:4\n"
      "listener.security.protocol.map=OUT:SASL_SSL,IN:SASL_PLAINTEXT,CERTS:SSL,CONTROLLER:SSL\n"
      "inter.broker.listener.name=IN\nssl.client.auth=required\n"
      "sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512\nconnections.max.reauth.ms=5\n"
      "listener.name.out.scram-sha-512.connections.max.reauth.ms=7\n"
      "listener.name.IN.sasl.enabled.mechanisms=PLAIN\n"
      "listener.name.in.plain.sasl.jaas.config=" PLAIN "username=me password=pw user_me=pw;\n"
      "sasl.scram.initial.users=SCRAM-SHA-512=[name=a,password=\"],\",iterations=5000]\n";
  struct broker_config config;
  assert_int_equal(load(&config, TEXT, NULL), ERR_NONE);
  const struct listener_security *out = &config.listeners[0].security;
  assert_false(out->has_mechanism[SASL_PLAIN] || out->tls.asks_for_certificate);
  assert_int_equal(out->session_lifetime_ms[SASL_SCRAM_SHA_256], 5);
  assert_int_equal(out->session_lifetime_ms[SASL_SCRAM_SHA_512], 7);
  assert_false(config.listeners[1].security.has_mechanism[SASL_SCRAM_SHA_256]);
  assert_true(config.listeners[2].security.tls.needs_certificate);
  assert_string_equal(config.inter_broker_credentials->password, "pw");
  assert_int_equal(config.controller_credentials->protocol, PROTOCOL_SSL);
  assert_string_equal(config.initial_users.items[0].password, "],");
  assert_int_equal(config.initial_users.items[0].iterations, 5000);
  broker_config_free(&config);
}

static void wrong_settings_are_named_without_their_secrets(void **state) {
  static const char *const CASES[][2] = {
      {"listeners=SSL://a:1,CONTROLLER://a:2", "CONTROLLER has no security protocol"},
      {"listener.security.protocol.map=PLAINTEXT:TLS", "not 'TLS'"},
      {"listeners=SASL_PLAINTEXT://a:1", "not 'GSSAPI'"},
      {SASL_LISTENER, "listener.name.sasl_plaintext.plain.sasl.jaas.config"},
      {SASL_LISTENER "sasl.jaas.config=" PLAIN "user_a=hunter2;", "needs a username"},
      {"listeners=SASL_PLAINTEXT://a:1\nsasl.enabled.mechanisms=SCRAM-SHA-256\n"
       "sasl.mechanism.inter.broker.protocol=PLAIN\n"
       "sasl.jaas.config=" PLAIN "username=a password=hunter2;",
       "not enabled"},
      {"listeners=SSL://a:1\nssl.client.auth=yes", "ssl.client.auth"},
      {"listeners=SSL://a:1\nssl.enabled.protocols=TLSv1.1", "ssl.enabled.protocols"},
      {"listeners=SSL://a:1\nssl.keystore.key=hunter2", "ssl.keystore.certificate.chain"},
      {"security.inter.broker.protocol=SSL", "no broker listener named SSL"},
      {"sasl.scram.initial.users=SCRAM-SHA-256=[password=hunter2]", "entry 1"},
      {"sasl.scram.initial.users=SCRAM-SHA-256=[name=a,password=hunter2,iterations=1]", "entry 1"},
      {"sasl.scram.initial.users=PLAIN=[name=a,password=hunter2]", "entry 1"},
      {"controller.quorum.bootstrap.servers=a:1,b:1", "controller.quorum.voters"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    struct broker_config config;
    struct error error = {0};
    assert_int_equal(load(&config, CASES[i][0], &error), ERR_INVALID_CONFIG);
    if (!strstr(error.message, CASES[i][1]) || strstr(error.message, "hunter2"))
      fail_msg("case %zu: %s", i, error.message);
    broker_config_free(&config);
  }
}

static void a_label_cannot_forge_a_sample(void **state) {
  struct metrics metrics = {0};
  metrics_family(&metrics, "things_total", "Things.");
  metrics_sample(&metrics, METRIC_LABELS({"a", "\"} 1\nx\\"}, {"b", ""}), -3);
  assert_string_equal(buffer_text(&metrics.text),
                      "# HELP mirror_broker_things_total Things.\n"
                      "# TYPE mirror_broker_things_total counter\n"
                      "mirror_broker_things_total{a=\"\\\"} 1\\nx\\\\\",b=\"\"} -3\n");
  buffer_free(&metrics.text);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(jaas_options_may_be_bare_quoted_or_escaped),
      cmocka_unit_test(malformed_jaas_is_refused_and_never_quoted),
      cmocka_unit_test(the_first_rule_that_matches_names_the_user),
      cmocka_unit_test(a_listeners_own_keys_beat_the_general_ones),
      cmocka_unit_test(wrong_settings_are_named_without_their_secrets),
      cmocka_unit_test(a_label_cannot_forge_a_sample),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
