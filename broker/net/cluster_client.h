/* A client of a whole cluster: it bootstraps, keeps the cluster's metadata, finds leaders and
 * coordinators, and retries. Mirrors, tools and the simulated clients all stand on it. */
#pragma once

#include "broker/net/client.h"
#include "broker/wire/messages/cluster.h"

struct cluster_client_options {
  const char *bootstrap_servers; /* comma-separated; see cluster_client_check_bootstrap() */
  const char *client_id;
  int32_t request_timeout_ms;
  bool watches_all_topics; /* otherwise only those named to cluster_client_watch() */
  bool allows_auto_creation;
  /* Optional. Runs after each refresh, with NULL or the reason that it failed. It may free the
   * client. */
  void (*on_metadata)(void *context, const char *failure);
  void *context;
  struct credentials *credentials; /* it keeps a reference; may be NULL */
};

struct cluster_client;

error_code cluster_client_check_bootstrap(const char *servers, struct error *error);

/* Copies the options. It does nothing until it is asked to refresh or send. */
struct cluster_client *cluster_client_new(struct env *env,
                                          const struct cluster_client_options *options);
void cluster_client_free(struct cluster_client *cluster);

/* Closes its connections, forgets the metadata, and goes on from these servers. What was being sent
 * is sent again. */
void cluster_client_restart(struct cluster_client *cluster, const char *bootstrap_servers);

/* Adds a topic to those that a refresh asks about, and refreshes if it is new. */
void cluster_client_watch(struct cluster_client *cluster, const char *topic);

/* Makes one attempt to get metadata with a request sent after this call, at most every 100 ms. Each
 * failure moves on to another broker, known or bootstrap. A broker that is silent for a few seconds
 * counts as failed, and a refresh never waits behind other requests. */
void cluster_client_refresh(struct cluster_client *cluster);

/* The latest metadata, or NULL before the first. Partitions are sorted by index, and keep their
 * leader if a response names one of an older epoch for the same topic id (KIP-320). These pointers
 * last until the running callback returns. */
const struct metadata_response *cluster_client_metadata(const struct cluster_client *cluster);
const struct metadata_response_topic *cluster_client_topic(const struct cluster_client *cluster,
                                                           const char *topic);
const struct metadata_response_partition *
cluster_client_partition(const struct cluster_client *cluster, const char *topic,
                         int32_t partition);

/* False if the latest metadata lacks the broker. */
bool cluster_client_address(const struct cluster_client *cluster, int32_t broker,
                            struct address *address);

struct destination {
  enum {
    TO_ANY_BROKER,
    TO_BROKER,
    TO_LEADER,
    TO_GROUP_COORDINATOR,
    TO_TRANSACTION_COORDINATOR
  } kind;
  int32_t number; /* a broker or a partition */
  const char
      *name; /* a topic, which is watched from now on, a group or a transactional id; copied */
  /* Optional. Gives the code in the response that decides whether to retry, if it is retriable. */
  error_code (*error_of)(const void *response);
  /* Optional. Tells the copy of the request how long the coming attempt may take. */
  void (*before_attempt)(void *request, int32_t timeout_ms);
  /* One attempt's limit, if not the client's request timeout. */
  int32_t attempt_timeout_ms;
  /* How long to wait beyond a limit, for a broker that answers only when its time is up. */
  int32_t grace_ms;
  /* Optional. Rises with each attempt that gets no answer, and so may yet be served. */
  int32_t *unanswered_count;
};

/* Sends until there is a response that needs no retry, refreshing metadata or the coordinator and
 * backing off in between. When exchange.timeout_ms is up, the callback gets the last response or
 * failure. A request never waits behind a slow one to the same broker for long: operators' commands
 * can block for seconds. So requests keep no order. `call` is as for client_send(). If the
 * destination was never found, the reply's error says why, as ERR_LEADER_NOT_AVAILABLE does. */
void cluster_client_send(struct cluster_client *cluster, const struct destination *destination,
                         const struct exchange *exchange, struct call *call);
