#include "tests/unit/sim/world/peers.h"

#include "tests/unit/test.h"

static void on_connected(void *context) {
  ((struct peer *)context)->is_connected = true;
}

static void on_data(void *context, struct bytes data) {
  struct peer *peer = context;
  buffer_put(&peer->received, data.data, data.size);
  peer->reads++;
  peer->last_read_us = world_now_us(peer->node->world);
}

static void on_drained(void *context) {
  ((struct peer *)context)->drains++;
}

static void on_closed(void *context, const char *reason) {
  struct peer *peer = context;
  assert_null(peer->close_reason);
  peer->close_reason = reason;
}

static const struct env_socket_handler HANDLER = {on_connected, on_data, on_drained, on_closed,
                                                  NULL};

static void *on_accept(void *context, struct env_socket *socket, const char *peer_host,
                       const struct env_socket_handler **handler) {
  struct peer *peer = context;
  peer->socket = socket;
  peer->is_connected = true;
  *handler = &HANDLER;
  return peer;
}

struct sim_node *start_bare_node(struct world *world, const char *name, const char *site) {
  struct sim_node *node =
      sim_node_create(world, &(struct sim_node_spec){.name = name, .site = site});
  sim_node_start(node);
  return node;
}

void peer_listen(struct peer *peer, struct sim_node *node) {
  *peer = (struct peer){.node = node};
  assert_int_equal(env_listen(node->env, "", PEER_PORT, on_accept, peer, &peer->listener, NULL),
                   ERR_NONE);
}

void peer_connect(struct peer *peer, struct sim_node *node, const char *host) {
  *peer = (struct peer){.node = node};
  peer->socket = env_connect(node->env, host, PEER_PORT, &HANDLER, peer);
}

static bool is_connected(void *context) {
  return ((struct peer *)context)->is_connected;
}

void peers_join(struct peer *client, struct sim_node *client_node, struct peer *server,
                struct sim_node *server_node) {
  peer_listen(server, server_node);
  peer_connect(client, client_node, server_node->host);
  assert_true(world_await(client_node->world, is_connected, client, SECOND_US));
  env_stop_listening(server_node->env, server->listener);
  server->listener = NULL;
}

void peer_send(struct peer *peer, const void *data, size_t size) {
  struct packet packet = {0};
  buffer_put(&packet.buffer, data, size);
  env_send(peer->node->env, peer->socket, &packet);
  packet_free(&packet);
}

void peer_say(struct peer *peer, const char *text) {
  peer_send(peer, text, strlen(text));
}

const char *peer_heard(struct peer *peer) {
  return buffer_text(&peer->received);
}

void peer_close(struct peer *peer) {
  if (peer->socket)
    env_close(peer->node->env, peer->socket);
  if (peer->listener)
    env_stop_listening(peer->node->env, peer->listener);
  buffer_free(&peer->received);
  *peer = (struct peer){0};
}
