/* What producers and consumers share: a cluster's metadata, kept fresh as the Java client keeps it,
 * and one connection to each broker, on which requests stay in order. */
#pragma once

#include "broker/base/containers.h"
#include "broker/net/cluster_client.h"
#include "sim/clients/user.h"

/* The Java client's defaults. */
enum { RETRY_BACKOFF_MS = 100, RETRY_BACKOFF_MAX_MS = 1000 };

struct broker_connection {
  int32_t id;
  struct client *client;
  UT_hash_handle hh;
};

struct brokers_options {
  struct sim_node *node;
  const struct sim_cluster *cluster;
  struct sim_user *user;
  struct text_list topics;
  int32_t request_timeout_ms;
  bool allows_auto_creation;
  void (*on_metadata)(void *context); /* after each refresh that succeeds */
  void *context;
};

/* In its owner's memory. */
struct brokers {
  struct brokers_options options;
  struct env *env;
  struct cluster_client *cluster;
  struct broker_connection *connections;
  struct env_timer refresh_timer;
  bool is_refresh_wanted;
  int32_t recent_refreshes;
  int64_t refreshed_ms;
};

/* Starts the first refresh. */
void brokers_open(struct brokers *brokers, const struct brokers_options *options);

/* Cancels every call. It may be closed already. */
void brokers_close(struct brokers *brokers);

/* Asks for metadata until some arrives. Calls in quick succession are backed off. */
void brokers_refresh(struct brokers *brokers);

/* NULL if the metadata has never named the broker. It lasts until brokers_close(). */
struct client *brokers_client(struct brokers *brokers, int32_t id);

/* A connection of the caller's own, with the same login. */
struct client *brokers_connect(const struct brokers *brokers, const struct address *address);

/* Copies. Release it with text_list_free(). */
struct text_list client_topics_copy(struct text_list topics);

/* Refuses an empty list, an empty name and a name that is given twice. */
error_code client_topics_check(struct text_list topics, struct error *error);

/* Creates a client's node, down, beside `at` or else `cluster`. NULL if the name is taken. */
struct sim_node *client_node_create(const char *name, const struct sim_cluster *cluster,
                                    const struct sim_cluster *at, const struct sim_program *program,
                                    void *context, struct error *error);
