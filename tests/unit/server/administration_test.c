#include "tests/unit/test.h"

#include "broker/base/acl_types.h"
#include "broker/metadata/image.h"
#include "broker/wire/messages/access.h"
#include "broker/wire/messages/administration.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/sasl.h"
#include "sim/world/network.h"
#include "sim/world/view.h"
#include "tests/unit/group/group_bench.h"

enum { SET, DELETE, APPEND, SUBTRACT };

static const void *ask(struct group_bench *bench, const struct wire_api *api, const void *request) {
  struct group_line *line = group_line_to(bench, sim_cluster_node(bench->cluster, 1));
  return group_line_ask(line, api, api->max_version, request);
}

static error_code alter(struct group_bench *bench, int8_t type, const char *name,
                        struct incremental_alter_configs_request_config change) {
  struct incremental_alter_configs_request_resource resource = {type, name, &change, 1};
  const struct incremental_alter_configs_response *response = ask(
      bench, &incremental_alter_configs_api,
      &(struct incremental_alter_configs_request){.resources = &resource, .resources_count = 1});
  return response->responses[0].error_code;
}

#define ALTER(bench, type, name, ...)                                                              \
  alter(bench, type, name, (struct incremental_alter_configs_request_config){__VA_ARGS__})

static const struct describe_configs_response_config *
describe(struct group_bench *bench, int8_t type, const char *name, const char *key) {
  struct describe_configs_request_resource resource = {type, name, &key, 1};
  const struct describe_configs_response *response =
      ask(bench, &describe_configs_api,
          &(struct describe_configs_request){&resource, 1, .include_synonyms = true});
  assert_int_equal(response->results[0].configs_count, 1);
  return response->results[0].configs;
}

static void a_list_changes_from_the_value_in_force(void **state) {
  const char *key = "cleanup.policy";
  assert_int_equal(ALTER(*state, RESOURCE_BROKER, "", "log.cleanup.policy", SET, "compact"), 0);
  assert_int_equal(ALTER(*state, RESOURCE_TOPIC, "t", key, APPEND, "delete, compact"), 0);
  const struct describe_configs_response_config *policy =
      describe(*state, RESOURCE_TOPIC, "t", key);
  assert_string_equal(policy->value, "compact,delete");
  assert_int_equal(policy->synonyms_count, 3);
  assert_string_equal(policy->synonyms[1].value, "compact");
  assert_int_equal(ALTER(*state, RESOURCE_TOPIC, "t", key, SUBTRACT, "compact,absent"), 0);
  assert_string_equal(describe(*state, RESOURCE_TOPIC, "t", key)->value, "delete");
  assert_int_equal(ALTER(*state, RESOURCE_TOPIC, "t", "segment.ms", APPEND, "1"),
                   ERR_INVALID_CONFIG);
}

static void what_may_be_secret_is_never_described(void **state) {
  const char *key = "plugin.token";
  assert_int_equal(ALTER(*state, RESOURCE_BROKER, "1", key, SET, "hush"), 0);
  const struct describe_configs_response_config *token =
      describe(*state, RESOURCE_BROKER, "1", key);
  assert_true(token->is_sensitive);
  assert_null(token->value);
  assert_int_equal(token->synonyms_count, 1);
  assert_null(token->synonyms[0].value);
}

static void a_resource_is_not_described_without_end(void **state) {
  struct group_bench *bench = *state;
  struct describe_configs_request_resource *resources =
      WIRE_NEW(&bench->arena, describe_configs_request_resource, 20);
  for (size_t i = 0; i < 20; i++)
    resources[i] = (struct describe_configs_request_resource){RESOURCE_TOPIC, "t", NULL, WIRE_NULL};
  const struct describe_configs_response *response =
      ask(*state, &describe_configs_api,
          &(struct describe_configs_request){resources, .resources_count = 20});
  assert_true(response->results[1].configs_count > 0);
  assert_int_equal(response->results[19].error_code, ERR_INVALID_REQUEST);
}

static void pages_list_each_partition_once(void **state) {
  struct describe_topic_partitions_request_cursor cursor;
  struct describe_topic_partitions_request request = {.response_partition_limit = 1};
  struct buffer listed = {0};
  do {
    const struct describe_topic_partitions_response *page =
        ask(*state, &describe_topic_partitions_api, &request);
    assert_int_equal(page->topics_count, 1);
    assert_int_equal(page->topics->partitions_count, 1);
    buffer_printf(&listed, "%s-%d ", page->topics->name, page->topics->partitions->partition_index);
    request.cursor = &cursor;
    request.cursor_count = page->next_cursor_count;
    if (page->next_cursor_count)
      cursor = (struct describe_topic_partitions_request_cursor){
          page->next_cursor->topic_name, page->next_cursor->partition_index};
  } while (request.cursor_count && listed.size < 100);
  assert_string_equal(buffer_text(&listed), "__consumer_offsets-0 t-0 t-1 ");
  buffer_free(&listed);
}

static error_code unregister(struct group_bench *bench, int32_t id) {
  const struct unregister_broker_response *response =
      ask(bench, &unregister_broker_api, &(struct unregister_broker_request){id});
  return response->error_code;
}

static int32_t count_brokers(struct group_bench *bench) {
  const struct describe_cluster_response *response =
      ask(bench, &describe_cluster_api,
          &(struct describe_cluster_request){.endpoint_type = 1, .include_fenced_brokers = true});
  return response->brokers_count;
}

static void an_unregistered_broker_is_gone_until_it_registers_again(void **state) {
  struct group_bench *bench = *state;
  sim_node_crash(sim_cluster_node(bench->cluster, 3));
  assert_int_equal(unregister(bench, 3), ERR_NONE);
  assert_int_equal(unregister(bench, 3), ERR_BROKER_ID_NOT_REGISTERED);
  assert_int_equal(count_brokers(bench), 2);
  assert_int_equal(view_partition(bench->cluster, "t", 0)->isr.count, 2);
  sim_node_start(sim_cluster_node(bench->cluster, 3));
  assert_int_equal(unregister(bench, 2), ERR_NONE); /* it is running */
  group_bench_sleep(bench, 20);
  assert_int_equal(count_brokers(bench), 3);
  assert_int_equal(view_partition(bench->cluster, "t", 0)->isr.count, 3);
}

static void a_forwarded_request_is_not_retried_without_end(void **state) {
  struct group_bench *bench = *state;
  sim_node_crash(bench->cluster->controllers.items[0]);
  struct delete_topics_request_topic topic = {.name = "t"};
  const struct delete_topics_response *response =
      ask(bench, &delete_topics_api,
          &(struct delete_topics_request){&topic, 1, .timeout_ms = INT32_MAX});
  assert_int_equal(response->responses->error_code, ERR_REQUEST_TIMED_OUT);
}

/* As one batch, these could never be fetched within the quorum's request timeout. */
static void a_huge_change_does_not_stop_the_metadata(void **state) {
  enum { COUNT = 200, NAME_BYTES = 30000 };
  struct group_bench *bench = *state;
  network_set_link(bench->world, "A", "A", (struct link_settings){100, 0, 2000000});
  struct acl *acls = WIRE_NEW(&bench->arena, acl, COUNT);
  for (int i = 0; i < COUNT; i++)
    acls[i] = (struct acl){ACL_GROUP,   arena_format(&bench->arena, "%0*d", NAME_BYTES, i),
                           ACL_LITERAL, "User:x",
                           "*",         ACL_READ,
                           ACL_ALLOW};
  ask(bench, &create_acls_api, &(struct create_acls_request){acls, COUNT});
  group_bench_sleep(bench, 30);
  assert_int_equal(ALTER(bench, RESOURCE_TOPIC, "t", "retention.ms", SET, "777"), ERR_NONE);
  assert_string_equal(describe(bench, RESOURCE_TOPIC, "t", "retention.ms")->value, "777");
}

static void a_salt_has_a_bound(void **state) {
  static const uint8_t SALT[INT16_MAX + 1];
  struct alter_user_scram_credentials_request_upsertion user = {
      "x", 1, 4096, {SALT, sizeof SALT}, {SALT, 32}};
  const struct alter_user_scram_credentials_response *response =
      ask(*state, &alter_user_scram_credentials_api,
          &(struct alter_user_scram_credentials_request){.upsertions = &user, 1});
  assert_int_equal(response->results->error_code, ERR_UNACCEPTABLE_CREDENTIAL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      BENCH_TEST(a_list_changes_from_the_value_in_force),
      BENCH_TEST(what_may_be_secret_is_never_described),
      BENCH_TEST(a_resource_is_not_described_without_end),
      BENCH_TEST(a_forwarded_request_is_not_retried_without_end),
      BENCH_TEST(a_huge_change_does_not_stop_the_metadata),
      BENCH_TEST(a_salt_has_a_bound),
      BENCH_TEST(pages_list_each_partition_once),
      BENCH_TEST(an_unregistered_broker_is_gone_until_it_registers_again),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
