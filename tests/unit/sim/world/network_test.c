#include "sim/world/network.h"

#include "sim/world/observer.h"
#include "tests/unit/sim/world/peers.h"
#include "tests/unit/test.h"

enum { LARGE_BYTES = 2000000 };

static struct world *world;
static struct sim_node *a, *b;
static struct peer client, server;

static int set_up(void **state) {
  world = world_create(&(struct world_options){.seed = 5});
  a = start_bare_node(world, "a", "east");
  b = start_bare_node(world, "b", "west");
  peers_join(&client, a, &server, b);
  return 0;
}

static int tear_down(void **state) {
  peer_close(&client);
  peer_close(&server);
  world_free(world);
  return 0;
}

static struct network_block *block_a_to_b(struct block_spec spec) {
  spec.from = (struct sim_nodes){&a, 1};
  spec.to = (struct sim_nodes){&b, 1};
  return network_block(world, &spec);
}

static void send_zeros(struct peer *peer, size_t size) {
  void *zeros = memory_zeroed(size, 1);
  peer_send(peer, zeros, size);
  free(zeros);
}

static void collect_message(void *context, const struct sim_message *message) {
  assert_true(message->is_request && message->from == a && message->to == b);
  buffer_put(context, message->bytes.data, message->bytes.size);
}

static void a_stream_arrives_whole_and_in_order_in_other_pieces(void **state) {
  struct buffer sent = {0};
  struct buffer observed = {0};
  struct world_observer observer = {&observed, .on_message = collect_message};
  world_observe(world, &observer);
  uint64_t seed = 1;
  for (int i = 0; i < 1000; i++) {
    size_t size = (size_t)test_between(&seed, 1, i % 100 ? 200 : 300000);
    uint8_t *data = buffer_extend(&sent, size);
    for (size_t k = 0; k < size; k++)
      data[k] = (uint8_t)test_random(&seed);
    peer_send(&client, data, size);
    world_run_for(world, test_between(&seed, 0, 600));
  }
  world_run(world);
  assert_true(bytes_equal(buffer_bytes(&server.received), buffer_bytes(&sent)));
  assert_true(bytes_equal(buffer_bytes(&observed), buffer_bytes(&sent)));
  assert_int_equal(world_message_count(world), 1000);
  assert_int_not_equal(server.reads, 1000);
  buffer_free(&sent);
  buffer_free(&observed);
}

static void a_small_message_is_mostly_one_event(void **state) {
  uint64_t before = world_event_number(world);
  for (int i = 0; i < 1000; i++) {
    peer_say(&client, "a small message");
    world_run(world);
  }
  assert_in_range(server.reads, 1001, 1050);
  assert_int_equal(world_event_number(world) - before, server.reads);
}

static void connections_share_a_direction_of_their_link(void **state) {
  struct peer second_client, second_server;
  peers_join(&second_client, a, &second_server, b);
  network_set_link(world, "west", "east", (struct link_settings){40000, 0, LARGE_BYTES});
  int64_t start_us = world_now_us(world);
  send_zeros(&client, LARGE_BYTES);
  send_zeros(&second_client, LARGE_BYTES);
  send_zeros(&server, LARGE_BYTES);
  world_run(world);
  assert_in_range(max_i64(server.last_read_us, second_server.last_read_us) - start_us, 2040000,
                  2050000);
  assert_in_range(client.last_read_us - start_us, 1040000, 1050000);
  peer_close(&second_client);
  peer_close(&second_server);
}

static void sends_back_up_while_the_peer_does_not_read(void **state) {
  env_set_reading(b->env, server.socket, false);
  send_zeros(&client, LARGE_BYTES);
  world_run(world);
  assert_int_equal(server.received.size, 0);
  assert_in_range(env_unsent_bytes(a->env, client.socket), LARGE_BYTES / 2, LARGE_BYTES - 1);
  env_set_reading(b->env, server.socket, true);
  world_run(world);
  assert_int_equal(server.received.size, LARGE_BYTES);
  assert_int_equal(client.drains, 1);
}

static void a_close_follows_what_was_taken_and_drops_the_rest(void **state) {
  send_zeros(&client, LARGE_BYTES);
  size_t taken = LARGE_BYTES - env_unsent_bytes(a->env, client.socket);
  peer_close(&client);
  world_run(world);
  assert_int_equal(server.received.size, taken);
  assert_string_equal(server.close_reason, "closed by peer");
}

static void expect_no_connection(const char *host, const char *reason) {
  peer_close(&client);
  peer_connect(&client, a, host);
  assert_null(client.close_reason);
  world_run(world);
  assert_false(client.is_connected);
  assert_string_equal(client.close_reason, reason);
}

static void a_connection_needs_a_host_and_a_listener(void **state) {
  expect_no_connection("b", "connection refused");
  expect_no_connection("nowhere", "unknown host");
  peer_close(&server);
  peer_listen(&server, b);
  struct env_listener *second;
  assert_int_not_equal(env_listen(b->env, "", PEER_PORT, NULL, NULL, &second, NULL), ERR_NONE);
  sim_node_crash(b);
  expect_no_connection("b", "connection refused");
}

static void a_node_reaches_itself_even_when_it_is_isolated(void **state) {
  network_block(world, &(struct block_spec){.from = {&a, 1}, .to_all_others = true});
  struct peer near, far;
  peer_listen(&far, a);
  peer_connect(&near, a, "localhost");
  world_run(world);
  assert_true(near.is_connected);
  /* Both ends stay open, for the world to free. */
}

static void a_crash_resets(void **state) {
  peer_say(&server, "before");
  sim_node_crash(b);
  peer_say(&server, "after");
  peer_say(&client, "unheard");
  world_run(world);
  assert_string_equal(peer_heard(&client), "before");
  assert_string_equal(client.close_reason, "connection reset by peer");
  assert_string_equal(peer_heard(&server), "");
  assert_null(server.close_reason);
}

static void a_power_loss_is_silent_until_the_machine_is_back(void **state) {
  env_set_reading(b->env, server.socket, false);
  peer_say(&client, "anyone?");
  world_run(world);
  sim_node_cut_power(b);
  peer_close(&server);
  struct peer newcomer;
  peer_connect(&newcomer, a, "b");
  world_run_for(world, 3600 * SECOND_US);
  assert_null(client.close_reason);
  assert_null(newcomer.close_reason);
  sim_node_start(b);
  world_run(world);
  assert_string_equal(client.close_reason, "connection reset by peer");
  assert_string_equal(newcomer.close_reason, "connection refused");
  peer_close(&newcomer);
}

static void a_request_can_arrive_long_after_its_sender_gave_up(void **state) {
  struct network_block *block = block_a_to_b((struct block_spec){0});
  peer_say(&client, "late");
  peer_say(&server, "stalled too");
  world_run_for(world, 60 * SECOND_US);
  assert_string_equal(peer_heard(&client), "");
  peer_close(&client);
  world_run_for(world, 60 * SECOND_US);
  assert_string_equal(peer_heard(&server), "");
  assert_null(server.close_reason);
  network_unblock(world, block);
  world_run(world);
  assert_string_equal(peer_heard(&server), "late");
  assert_non_null(server.close_reason);
}

static void what_was_stalled_dies_with_its_senders_power(void **state) {
  struct network_block *block = block_a_to_b((struct block_spec){0});
  peer_say(&client, "never");
  world_run(world);
  sim_node_cut_power(a);
  network_unblock(world, block);
  world_run(world);
  assert_string_equal(peer_heard(&server), "");
}

static void a_block_can_stall_one_api(void **state) {
  struct network_block *block =
      block_a_to_b((struct block_spec){.one_way = true, .port = PEER_PORT, .api_key = 63});
  peer_send(&client, "size\0\x01", 6);
  peer_send(&client, "size\0\x3f", 6);
  peer_send(&client, "size\0\x01", 6);
  peer_send(&server, "size\0\x3f", 6);
  world_run(world);
  assert_int_equal(server.received.size, 6);
  assert_int_equal(client.received.size, 6);
  network_unblock(world, block);
  world_run(world);
  assert_int_equal(server.received.size, 18);
}

/* Sends "<", the file's bytes 2 to 4 and ">", behind enough to keep them unsent. */
static struct env_file *queue_slice(void) {
  struct env_file *file;
  assert_int_equal(env_file_open(b->env, "/data/f", OPEN_EMPTY, &file), ERR_NONE);
  env_file_append(b->env, file, bytes_of_text("0123456789"));
  send_zeros(&server, LARGE_BYTES);
  struct packet packet = {0};
  buffer_put(&packet.buffer, "<", 1);
  packet_put_slice(&packet, (struct file_slice){file, 2, 3});
  buffer_put(&packet.buffer, ">", 1);
  env_send(b->env, server.socket, &packet);
  packet_free(&packet);
  return file;
}

static void a_slice_pins_its_file(void **state) {
  struct env_file *file = queue_slice();
  env_file_truncate(b->env, file, 5);
  env_file_close(b->env, file);
  env_remove(b->env, "/data/f");
  world_run(world);
  assert_string_equal(peer_heard(&client) + LARGE_BYTES, "<234>");
}

static void truncating_a_queued_slice_breaks_its_connection(void **state) {
  struct env_file *file = queue_slice();
  env_file_truncate(b->env, file, 4);
  env_file_append(b->env, file, bytes_of_text("other"));
  assert_null(server.close_reason);
  world_run(world);
  assert_true(client.received.size < LARGE_BYTES);
  assert_non_null(client.close_reason);
  assert_non_null(server.close_reason);
  env_file_close(b->env, file);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(a_stream_arrives_whole_and_in_order_in_other_pieces),
      TEST(a_small_message_is_mostly_one_event),
      TEST(connections_share_a_direction_of_their_link),
      TEST(sends_back_up_while_the_peer_does_not_read),
      TEST(a_close_follows_what_was_taken_and_drops_the_rest),
      TEST(a_connection_needs_a_host_and_a_listener),
      TEST(a_node_reaches_itself_even_when_it_is_isolated),
      TEST(a_crash_resets),
      TEST(a_power_loss_is_silent_until_the_machine_is_back),
      TEST(a_request_can_arrive_long_after_its_sender_gave_up),
      TEST(what_was_stalled_dies_with_its_senders_power),
      TEST(a_block_can_stall_one_api),
      TEST(a_slice_pins_its_file),
      TEST(truncating_a_queued_slice_breaks_its_connection),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
