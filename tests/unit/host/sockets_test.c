#include "tests/unit/test.h"

#include "tests/unit/host/host_bench.h"

/* More than the kernel's buffers hold. */
enum { BULK_BYTES = 24 << 20 };

struct end {
  struct env_socket *socket;
  struct buffer received;
  bool is_connected, is_drained, is_closed;
};

struct pair {
  struct env *env;
  struct env_listener *listener;
  uint16_t port;
  struct end client, server;
};

static void on_connected(void *context) {
  ((struct end *)context)->is_connected = true;
}

static void on_data(void *context, struct bytes data) {
  buffer_put(&((struct end *)context)->received, data.data, data.size);
}

static void on_drained(void *context) {
  ((struct end *)context)->is_drained = true;
}

static void on_closed(void *context, const char *reason) {
  ((struct end *)context)->is_closed = true;
}

static const struct env_socket_handler HANDLER = {on_connected, on_data, on_drained, on_closed,
                                                  NULL};

static void *on_accept(void *context, struct env_socket *socket, const char *peer_host,
                       const struct env_socket_handler **handler) {
  struct pair *pair = context;
  assert_string_equal(peer_host, "127.0.0.1");
  pair->server = (struct end){.socket = socket, .is_connected = true};
  *handler = &HANDLER;
  return &pair->server;
}

static void open_pair(struct host_bench *bench, struct pair *pair, const char *host) {
  struct env *env = bench->env;
  *pair = (struct pair){.env = env};
  pair->port = host_bench_listen(bench, on_accept, pair, &pair->listener);
  pair->client.socket = env_connect(env, host, pair->port, &HANDLER, &pair->client);
  host_bench_await(bench, &pair->client.is_connected);
  host_bench_await(bench, &pair->server.is_connected);
}

static void close_end(struct env *env, struct end *end) {
  if (end->socket)
    env_close(env, end->socket);
  buffer_free(&end->received);
  *end = (struct end){0};
}

static void close_pair(struct pair *pair) {
  close_end(pair->env, &pair->client);
  close_end(pair->env, &pair->server);
  env_stop_listening(pair->env, pair->listener);
}

static struct bytes noise(struct host_bench *bench) {
  uint64_t seed = 1;
  uint64_t *words = arena_allocate(&bench->arena, BULK_BYTES);
  for (size_t i = 0; i < BULK_BYTES / sizeof *words; i++)
    words[i] = test_random(&seed);
  return (struct bytes){(const uint8_t *)words, BULK_BYTES};
}

static void bytes_and_slices_arrive_in_order_under_back_pressure(void **state) {
  struct host_bench *bench = *state;
  struct pair pair;
  open_pair(bench, &pair, "localhost");
  struct bytes stream = noise(bench);
  struct env_file *file = host_bench_file(bench, "f", stream);
  struct packet packet = {0};
  uint64_t seed = 2;
  for (size_t sent = 0, size; sent < stream.size; sent += size) {
    size = min_size((size_t)test_between(&seed, 0, 100000), stream.size - sent);
    if (test_random(&seed) % 2)
      packet_put_slice(&packet, (struct file_slice){file, (int64_t)sent, size});
    else
      buffer_put(&packet.buffer, stream.data + sent, size);
    if (test_random(&seed) % 3 == 0 || sent + size == stream.size) {
      env_send(pair.env, pair.server.socket, &packet);
      packet_clear(&packet);
    }
  }
  packet_free(&packet);
  env_file_close(pair.env, file);
  env_remove(pair.env, host_bench_path(bench, "f"));
  assert_true(env_unsent_bytes(pair.env, pair.server.socket) > 0);
  host_bench_await(bench, &pair.server.is_drained);
  close_end(pair.env, &pair.server);
  host_bench_await(bench, &pair.client.is_closed);
  assert_true(bytes_equal(buffer_bytes(&pair.client.received), stream));
  close_pair(&pair);
}

static void a_truncation_breaks_only_connections_that_hold_what_it_removed(void **state) {
  struct host_bench *bench = *state;
  struct pair pair;
  open_pair(bench, &pair, "127.0.0.1");
  env_set_reading(pair.env, pair.client.socket, false);
  struct env_file *file = host_bench_file(bench, "f", noise(bench));
  struct packet packet = {0};
  packet_put_slice(&packet, (struct file_slice){file, 0, BULK_BYTES - 10});
  env_send(pair.env, pair.server.socket, &packet);
  packet_free(&packet);
  env_file_truncate(pair.env, file, BULK_BYTES - 10);
  assert_true(env_unsent_bytes(pair.env, pair.server.socket) > 0);
  env_file_truncate(pair.env, file, BULK_BYTES - 11);
  assert_false(pair.server.is_closed);
  host_bench_await(bench, &pair.server.is_closed);
  assert_false(pair.client.is_closed);
  assert_int_equal(pair.client.received.size, 0);
  env_set_reading(pair.env, pair.client.socket, true);
  host_bench_await(bench, &pair.client.is_closed);
  assert_true(pair.client.received.size < BULK_BYTES - 11);
  env_file_close(pair.env, file);
  close_pair(&pair);
}

static void a_sender_that_is_not_reading_hears_of_a_reset(void **state) {
  struct host_bench *bench = *state;
  struct pair pair;
  open_pair(bench, &pair, "127.0.0.1");
  env_set_reading(pair.env, pair.server.socket, false);
  struct packet packet = {0};
  buffer_put(&packet.buffer, noise(bench).data, BULK_BYTES);
  env_send(pair.env, pair.server.socket, &packet);
  close_end(pair.env, &pair.client);
  host_bench_await(bench, &pair.server.is_closed);
  env_send(pair.env, pair.server.socket, &packet);
  packet_free(&packet);
  close_pair(&pair);
}

static void a_taken_port_and_a_closed_one_are_reported(void **state) {
  struct host_bench *bench = *state;
  struct pair pair;
  open_pair(bench, &pair, "127.0.0.1");
  struct env_listener *second;
  struct error error;
  assert_int_equal(env_listen(pair.env, "127.0.0.1", pair.port, on_accept, NULL, &second, &error),
                   ERR_CANNOT_LISTEN);
  assert_non_null(strstr(error.message, "Address already in use"));
  close_pair(&pair);
  struct end refused = {0};
  env_close(pair.env, env_connect(pair.env, "localhost", pair.port, &HANDLER, NULL));
  refused.socket = env_connect(pair.env, "127.0.0.1", pair.port, &HANDLER, &refused);
  assert_false(refused.is_closed);
  host_bench_await(bench, &refused.is_closed);
  assert_false(refused.is_connected);
  close_end(pair.env, &refused);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(bytes_and_slices_arrive_in_order_under_back_pressure),
      HOST_TEST(a_truncation_breaks_only_connections_that_hold_what_it_removed),
      HOST_TEST(a_sender_that_is_not_reading_hears_of_a_reset),
      HOST_TEST(a_taken_port_and_a_closed_one_are_reported),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
