/* Bare nodes that talk to each other, for tests of the network and of its faults. */
#pragma once

#include "sim/world/node.h"

enum { PEER_PORT = 7 };

/* One end of a connection, and what it has been told. */
struct peer {
  struct sim_node *node;
  struct env_listener *listener;
  struct env_socket *socket;
  bool is_connected;
  struct buffer received;
  size_t reads;
  int64_t last_read_us;
  size_t drains;
  const char *close_reason;
};

/* Creates and starts a bare node. */
struct sim_node *start_bare_node(struct world *world, const char *name, const char *site);

void peer_listen(struct peer *peer, struct sim_node *node);
void peer_connect(struct peer *peer, struct sim_node *node, const char *host);

/* Does both, and runs the world until they are connected. */
void peers_join(struct peer *client, struct sim_node *client_node, struct peer *server,
                struct sim_node *server_node);

void peer_send(struct peer *peer, const void *data, size_t size);
void peer_say(struct peer *peer, const char *text);
const char *peer_heard(struct peer *peer);

/* Closes what is open, and leaves the peer as new. */
void peer_close(struct peer *peer);
