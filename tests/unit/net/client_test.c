#include "tests/unit/test.h"

#include "broker/net/frame.h"
#include "broker/wire/messages/records.h"
#include "tests/unit/net/net_bench.h"

enum { LONG_MS = 30000, SCRIPTED_PORT = 9999 };

static struct client *new_client(struct net_bench *bench) {
  return client_new(bench->env, &bench->brokers[0].address, "test");
}

static void beat(struct net_bench *bench, struct client *client, struct outcome *outcome,
                 const char *group, int32_t generation, int32_t timeout_ms) {
  struct exchange exchange = outcome_exchange(outcome, bench, group, generation, timeout_ms);
  client_send(client, &exchange, &outcome->call);
  outcome->request = (struct heartbeat_request){0};
  assert_int_equal(outcome->count, 0);
}

static void expect(const struct outcome *outcome, error_code error) {
  assert_int_equal(outcome->count, 1);
  assert_int_equal(outcome->error, error);
}

static void pipelined_requests_get_their_own_responses(void **state) {
  struct net_bench *bench = *state;
  struct client *client = new_client(bench);
  struct outcome outcomes[20];
  for (int32_t i = 0; i < 20; i++) {
    beat(bench, client, &outcomes[i], "g", i, LONG_MS);
    net_bench_run_ms(bench, i == 10 ? 100 : 0);
  }
  net_bench_run_ms(bench, LONG_MS * 2);
  for (int32_t i = 0; i < 20; i++) {
    expect(&outcomes[i], ERR_NONE);
    assert_int_equal(outcomes[i].response.throttle_time_ms, i);
    assert_int_equal(outcomes[i].version, heartbeat_api.max_version);
  }
  client_free(client);
}

static void version_limits_are_kept(void **state) {
  struct net_bench *bench = *state;
  struct client *client = new_client(bench);
  struct outcome capped, too_new;
  for (int round = 0; round < 2; round++) {
    struct exchange exchange = outcome_exchange(&too_new, bench, "g", 0, LONG_MS);
    exchange.min_version = 50;
    client_send(client, &exchange, &too_new.call);
    assert_int_equal(too_new.count, 0);
    exchange = outcome_exchange(&capped, bench, "g", 0, LONG_MS);
    exchange.max_version = 2;
    client_send(client, &exchange, NULL);
    net_bench_run_ms(bench, 100);
    expect(&too_new, ERR_UNSUPPORTED_VERSION);
    expect(&capped, ERR_NONE);
    assert_int_equal(capped.version, 2);
  }
  assert_int_equal(bench->brokers[0].heartbeat_count, 2);
  client_free(client);
}

static void a_timeout_drops_the_connection_and_the_next_request_opens_another(void **state) {
  struct net_bench *bench = *state;
  struct client *client = new_client(bench);
  struct outcome patient, hasty, later;
  beat(bench, client, &patient, "hold", 0, LONG_MS);
  beat(bench, client, &hasty, "g", 0, 2000);
  net_bench_run_ms(bench, 3000);
  expect(&hasty, ERR_REQUEST_TIMED_OUT);
  assert_in_range(hasty.time_ms, 1998, 2002);
  assert_non_null(strstr(hasty.reason, "one:9092"));
  expect(&patient, ERR_NETWORK_EXCEPTION);
  beat(bench, client, &later, "g", 0, LONG_MS);
  net_bench_run_ms(bench, 1000);
  expect(&later, ERR_NONE);
  client_free(client);
}

static void a_silent_or_absent_peer_is_given_up(void **state) {
  struct net_bench *bench = *state;
  struct client *client = new_client(bench);
  struct outcome outcome;
  struct network_block *block = toy_silence(&bench->brokers[0]);
  client_set_setup_timeout(client, 500);
  beat(bench, client, &outcome, "g", 0, LONG_MS);
  net_bench_run_ms(bench, 600);
  expect(&outcome, ERR_NETWORK_EXCEPTION);
  network_unblock(bench->world, block);
  toy_stop(&bench->brokers[0]);
  int attempt_count = 0;
  for (int i = 0; i < 500; i++) {
    if (!call_is_running(&outcome.call)) {
      expect(&outcome, ERR_NETWORK_EXCEPTION);
      beat(bench, client, &outcome, "g", 0, LONG_MS);
      attempt_count++;
    }
    net_bench_run_ms(bench, 10);
  }
  assert_in_range(attempt_count, 10, 16);
  client_free(client);
  assert_false(call_is_running(&outcome.call));
}

static void cancelled_calls_stay_silent(void **state) {
  struct net_bench *bench = *state;
  struct client *client = new_client(bench);
  struct outcome unsent, sent, kept;
  beat(bench, client, &unsent, "g", 1, LONG_MS);
  call_cancel(&unsent.call);
  beat(bench, client, &sent, "hold", 2, LONG_MS);
  beat(bench, client, &kept, "g", 3, LONG_MS);
  net_bench_run_ms(bench, 100);
  call_cancel(&sent.call);
  toy_release(&bench->brokers[0]);
  net_bench_run_ms(bench, 100);
  assert_int_equal(unsent.count + sent.count, 0);
  assert_int_equal(kept.response.throttle_time_ms, 3);
  assert_int_equal(bench->brokers[0].heartbeat_count, 2);
  client_free(client);
}

static void free_client(void *client) {
  client_free(client);
}

static void disconnect_client(void *client) {
  client_disconnect(client);
}

static void a_callback_may_free_or_disconnect_its_client(void **state) {
  struct net_bench *bench = *state;
  for (int variant = 0; variant < 4; variant++) {
    bool frees = variant & 1, fails = variant & 2;
    struct client *client = new_client(bench);
    struct outcome first, second;
    beat(bench, client, &first, fails ? "close" : "g", 5, LONG_MS);
    beat(bench, client, &second, "g", 6, LONG_MS);
    first.then = frees ? free_client : disconnect_client;
    first.context = client;
    net_bench_run_ms(bench, 1000);
    expect(&first, fails ? ERR_NETWORK_EXCEPTION : ERR_NONE);
    assert_int_equal(first.response.throttle_time_ms, fails ? 0 : 5);
    assert_false(call_is_running(&second.call));
    assert_int_equal(second.count, !frees);
    if (!frees) {
      expect(&second, ERR_NETWORK_EXCEPTION);
      client_free(client);
    }
  }
}

static void a_request_without_a_response_ends_once_it_is_sent(void **state) {
  struct net_bench *bench = *state;
  struct client *client = new_client(bench);
  struct outcome produced, answered;
  for (int round = 0; round < 2; round++) {
    struct exchange exchange = outcome_exchange(&produced, bench, NULL, 0, LONG_MS);
    exchange.api = &produce_api;
    exchange.request = &produce_request_default;
    exchange.has_no_response = true;
    client_send(client, &exchange, &produced.call);
    assert_int_equal(produced.count, 0);
    beat(bench, client, &answered, "g", 9, LONG_MS);
    net_bench_run_ms(bench, 100);
    expect(&produced, ERR_NONE);
    assert_int_equal(answered.response.throttle_time_ms, 9);
  }
  assert_int_equal(bench->brokers[0].produce_count, 2);
  client_free(client);
}

/* Checks the version of the request that has come, and answers it a byte at a time. */
static void script(struct net_bench *bench, struct raw_peer *peer, int16_t asked_version,
                   struct frame_header header, const void *response) {
  net_bench_run_ms(bench, 100);
  assert_true(peer->received.size >= 12);
  assert_int_equal(load_i16(peer->received.data + 6), asked_version);
  header.correlation_id += load_i32(peer->received.data + 8);
  peer->received.size = 0;
  struct packet packet = {0};
  frame_put_response(&packet, &header, response);
  for (size_t i = 0; i < packet.buffer.size; i++) {
    raw_send(peer, (struct bytes){packet.buffer.data + i, 1});
    net_bench_run_ms(bench, 10);
  }
  packet_free(&packet);
}

static void an_old_broker_is_understood_and_a_confused_one_dropped(void **state) {
  struct net_bench *bench = *state;
  struct raw_peer peer = {.env = bench->brokers[0].node->env};
  struct env_listener *listener;
  struct address address = {"one", SCRIPTED_PORT};
  env_listen(peer.env, "one", SCRIPTED_PORT, raw_accept, &peer, &listener, NULL);
  struct client *client = client_new(bench->env, &address, "test");
  struct outcome outcome;
  beat(bench, client, &outcome, "g", 0, LONG_MS);
  struct frame_header versions = {&api_versions_api, 0, 0, NULL};
  script(bench, &peer, 4, versions,
         &(struct api_versions_response){.error_code = ERR_UNSUPPORTED_VERSION});
  struct api_versions_response_api range = {heartbeat_api.key, 0, 1};
  script(bench, &peer, 0, versions,
         &(struct api_versions_response){.api_keys = &range, .api_keys_count = 1});
  struct heartbeat_response response = {.throttle_time_ms = 8};
  script(bench, &peer, 1, (struct frame_header){&heartbeat_api, 1, 0, NULL}, &response);
  expect(&outcome, ERR_NONE);
  assert_int_equal(outcome.response.throttle_time_ms, 8);

  beat(bench, client, &outcome, "g", 0, LONG_MS);
  script(bench, &peer, 1, (struct frame_header){&heartbeat_api, 1, 1, NULL}, &response);
  expect(&outcome, ERR_NETWORK_EXCEPTION);
  assert_non_null(strstr(outcome.reason, "correlation id"));

  beat(bench, client, &outcome, "g", 0, LONG_MS);
  net_bench_run_ms(bench, 1000);
  raw_send(&peer, bytes_of_text("HTTP/1.1 400 Bad Request\r\n"));
  net_bench_run_ms(bench, 100);
  assert_non_null(strstr(outcome.reason, "does not speak Kafka's protocol"));
  client_free(client);
  raw_free(&peer);
  env_stop_listening(peer.env, listener);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      NET_TEST(pipelined_requests_get_their_own_responses),
      NET_TEST(version_limits_are_kept),
      NET_TEST(a_timeout_drops_the_connection_and_the_next_request_opens_another),
      NET_TEST(a_silent_or_absent_peer_is_given_up),
      NET_TEST(cancelled_calls_stay_silent),
      NET_TEST(a_callback_may_free_or_disconnect_its_client),
      NET_TEST(a_request_without_a_response_ends_once_it_is_sent),
      NET_TEST(an_old_broker_is_understood_and_a_confused_one_dropped),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
