/* What a connection does about a quota, at both of its ends. */
#include "tests/unit/test.h"

#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/records.h"
#include "tests/unit/security/secured_node.h"

enum { RATE = 1000, REQUEST_COUNT = 3 };

static void set_quota(struct secured_node *node, const char *type, const char *key, double limit) {
  struct quota_entity_part entity = {type, NULL};
  struct alter_client_quotas_request_operation change = {key, limit, false};
  struct alter_client_quotas_request_entry entry = {&entity, 1, &change, 1};
  const struct alter_client_quotas_response *response =
      secured_node_ask(node, node->admin, &alter_client_quotas_api, 1,
                       &(struct alter_client_quotas_request){&entry, 1, false});
  assert_int_equal(response->entries->error_code, ERR_NONE);
}

struct answers {
  struct world *world;
  size_t count;
  int64_t times_ms[REQUEST_COUNT];
  int32_t throttles_ms[REQUEST_COUNT];
};

static void note_answer(void *context, const struct reply *reply) {
  struct answers *answers = context;
  assert_non_null(reply->response);
  answers->times_ms[answers->count] = world_now_us(answers->world) / MILLISECOND_US;
  answers->throttles_ms[answers->count++] =
      ((const struct produce_response *)reply->response)->throttle_time_ms;
}

/* Twenty seconds' worth, whose timeout is far shorter than the waits. Refused bytes count too. */
static void produce(struct secured_node *node, struct answers *answers) {
  struct produce_request *request = secured_node_request(node, &produce_api, 12, "acks=1");
  size_t size = (size_t)20 * RATE;
  request->topic_data->partition_data->records.bytes =
      (struct bytes){arena_zeroed(&node->arena, size), size};
  struct exchange exchange = {&produce_api,      request, 2000, 12, 12, .on_reply = note_answer,
                              .context = answers};
  client_send(node->alice[AT_BROKER], &exchange, NULL);
}

static void expect_each_wait_kept(const struct answers *answers) {
  assert_int_equal(answers->count, REQUEST_COUNT);
  assert_in_range(answers->throttles_ms[0], 10000, 10200);
  for (size_t i = 1; i < REQUEST_COUNT; i++) {
    int64_t gap_ms = answers->times_ms[i] - answers->times_ms[i - 1];
    assert_in_range(gap_ms, answers->throttles_ms[i - 1] - 50, answers->throttles_ms[i - 1] + 50);
    assert_in_range(answers->throttles_ms[i], 19900, 20200);
  }
}

static void the_broker_reads_no_pipelined_request_until_the_wait_is_over(void **state) {
  struct secured_node *node = *state;
  struct answers answers = {.world = node->world};
  set_quota(node, "user", "producer_byte_rate", RATE);
  for (size_t i = 0; i < REQUEST_COUNT; i++)
    produce(node, &answers);
  world_run_for(node->world, 60 * SECOND_US);
  expect_each_wait_kept(&answers);
}

/* A new connection would be read at once, so only the client can be the one that waits. */
static void our_client_waits_even_on_a_new_connection(void **state) {
  struct secured_node *node = *state;
  struct answers answers = {.world = node->world};
  set_quota(node, "client-id", "producer_byte_rate", RATE);
  produce(node, &answers);
  world_run_for(node->world, SECOND_US);
  client_disconnect(node->alice[AT_BROKER]);
  for (size_t i = 1; i < REQUEST_COUNT; i++)
    produce(node, &answers);
  world_run_for(node->world, 60 * SECOND_US);
  expect_each_wait_kept(&answers);
}

static void connections_beyond_an_addresses_rate_are_closed(void **state) {
  struct secured_node *node = *state;
  set_quota(node, "ip", "connection_creation_rate", 1);
  struct client *alice = node->alice[AT_BROKER];
  int served = 0;
  while (served < 100 &&
         secured_node_ask(node, alice, &metadata_api, 12, &metadata_request_default)) {
    served++;
    client_disconnect(alice);
  }
  assert_in_range(served, 10, 12);
  world_run_for(node->world, 2 * SECOND_US);
  assert_non_null(secured_node_ask(node, alice, &metadata_api, 12, &metadata_request_default));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SECURED_TEST(the_broker_reads_no_pipelined_request_until_the_wait_is_over),
      SECURED_TEST(our_client_waits_even_on_a_new_connection),
      SECURED_TEST(connections_beyond_an_addresses_rate_are_closed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
