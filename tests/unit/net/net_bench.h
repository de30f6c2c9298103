/* For the tests of broker/net: a world with three toy brokers on real listeners, and a client's
 * machine. */
#pragma once

#include "broker/net/client.h"
#include "broker/net/listener.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/groups.h"
#include "sim/world/network.h"
#include "sim/world/observer.h"

enum { TOY_COUNT = 3, TOY_PORT = 9092, TOY_MAX_REQUEST_BYTES = 200000, TOY_IDLE_MS = 60000 };

/* Heartbeat echoes the generation as the throttle time. For the group "hold" it waits for
 * toy_release(), for "close" it closes, and for "coordinated" it answers NOT_COORDINATOR unless
 * this is the bench's leader. SyncGroup answers with as many bytes as the generation says. */
struct toy_broker {
  struct net_bench *bench;
  int32_t id;
  struct sim_node *node;
  struct address address;
  struct broker_config config;
  struct listener_config listener_config;
  struct listener *listener;
  struct request *held;
  int heartbeat_count;
  int sync_count;
  int produce_count;
  int metadata_count;
};

struct net_bench {
  struct world *world;
  struct env *env; /* the client's */
  struct sim_node *node;
  struct toy_broker brokers[TOY_COUNT];
  /* What every broker says of partition 0 of the topic "t", and of each group's coordinator. */
  int32_t leader;
  int32_t leader_epoch;
  uint8_t topic_id;
  int32_t listed_count; /* how many of the brokers their metadata names */
  struct world_observer observer;
  char *rejection; /* the reason of the latest connection_rejected */
};

/* For cmocka: the state is a struct net_bench. */
int net_bench_set_up(void **state);
int net_bench_tear_down(void **state);

#define NET_TEST(name) cmocka_unit_test_setup_teardown(name, net_bench_set_up, net_bench_tear_down)

void net_bench_run_ms(struct net_bench *bench, int64_t duration_ms);

/* Cuts the broker off from everyone. */
struct network_block *toy_silence(struct toy_broker *broker);
void toy_listen(struct toy_broker *broker);
void toy_stop(struct toy_broker *broker);
void toy_release(struct toy_broker *broker);

/* What the callback of one Heartbeat saw. */
struct outcome {
  struct net_bench *bench;
  struct call call;
  struct heartbeat_request request;
  int count;
  error_code error;
  char reason[200];
  int16_t version;
  struct heartbeat_response response;
  int64_t time_ms;
  void (*then)(void *context); /* optional: runs inside the callback */
  void *context;
};

struct exchange outcome_exchange(struct outcome *outcome, struct net_bench *bench,
                                 const char *group, int32_t generation, int32_t timeout_ms);

/* One end of a connection that a test drives byte by byte. */
struct raw_peer {
  struct env *env;
  struct env_socket *socket;
  struct buffer received;
  bool is_closed;
};

void raw_connect(struct raw_peer *peer, struct env *env, const struct address *address);

/* An env_accept_callback whose context is a raw peer with its env set. It replaces the socket. */
void *raw_accept(void *context, struct env_socket *socket, const char *peer_host,
                 const struct env_socket_handler **handler);
void raw_send(struct raw_peer *peer, struct bytes bytes);
void raw_free(struct raw_peer *peer);
