/* Who may send a request in another's name. */
#include "tests/unit/test.h"

#include "broker/net/access.h"
#include "broker/net/frame.h"
#include "tests/unit/net/net_bench.h"

static const struct request_origin ALICE = {"User:alice", "192.0.2.7", "shop", 0};

static bool allows_all_but_cluster_action(struct authorizer *authorizer,
                                          const struct request *request, struct access access) {
  return access.operation != ACL_CLUSTER_ACTION;
}

/* The first broker holds the request, if it takes it. */
static void send_as(struct net_bench *bench, struct client *client,
                    const struct request_origin *origin, struct outcome *outcome) {
  struct exchange exchange = outcome_exchange(outcome, bench, "hold", 0, 30000);
  exchange.origin = origin;
  client_send(client, &exchange, &outcome->call);
  net_bench_run_ms(bench, 100);
}

static void the_origin_counts_for_one_request(void **state) {
  struct net_bench *bench = *state;
  struct toy_broker *broker = &bench->brokers[0];
  broker->listener_config.serves_controller = true;
  struct client *client = client_new_as(bench->env, &broker->address, "test", NULL);
  struct outcome forwarded, own;
  send_as(bench, client, &ALICE, &forwarded);
  assert_string_equal(broker->held->principal, ALICE.principal);
  assert_string_equal(broker->held->client_host, ALICE.host);
  toy_release(broker);
  send_as(bench, client, NULL, &own);
  assert_string_equal(broker->held->principal, ANONYMOUS_PRINCIPAL);
  assert_string_equal(broker->held->client_host, bench->node->host);
  client_free(client);
}

static void expect_refusal(struct net_bench *bench) {
  struct client *client = client_new_as(bench->env, &bench->brokers[0].address, "test", NULL);
  struct outcome outcome;
  send_as(bench, client, &ALICE, &outcome);
  assert_int_equal(outcome.error, ERR_NETWORK_EXCEPTION);
  assert_int_equal(bench->brokers[0].heartbeat_count, 0);
  assert_non_null(strstr(bench->rejection, "may not forward"));
  client_free(client);
}

static void only_a_controller_listener_takes_it(void **state) {
  expect_refusal(*state);
}

static void the_sender_needs_cluster_action(void **state) {
  static struct authorizer authorizer = {.allows = allows_all_but_cluster_action};
  struct net_bench *bench = *state;
  bench->brokers[0].listener_config.serves_controller = true;
  listener_set_guards(bench->brokers[0].listener, &authorizer, NULL);
  expect_refusal(bench);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      NET_TEST(the_origin_counts_for_one_request),
      NET_TEST(only_a_controller_listener_takes_it),
      NET_TEST(the_sender_needs_cluster_action),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
