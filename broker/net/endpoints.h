/* The addresses that a cluster client has used: the connections to each, and how each has fared. */
#pragma once

#include "broker/net/client.h"
#include "broker/wire/messages/cluster.h"

/* It lasts as long as its set. */
struct endpoint;

struct endpoints {
  struct env *env;
  const char *client_id;           /* borrowed */
  struct credentials *credentials; /* a reference, or NULL */
  /* The rest starts zeroed. */
  struct endpoint *all;
  struct endpoint *last_to_answer;
  uint64_t pick_count;
};

void endpoints_free(struct endpoints *endpoints);
void endpoints_add_bootstrap(struct endpoints *endpoints, const struct address *address);

/* Names the cluster's brokers, in place of those named before. */
void endpoints_set_brokers(struct endpoints *endpoints, const struct metadata_response *metadata);

struct endpoint *endpoints_at(struct endpoints *endpoints, const struct address *address);

/* Takes the brokers that have not failed lately in turn, so that one with a stale view is not asked
 * twice running. Once all have failed, they take turns with the bootstrap servers. */
struct endpoint *endpoints_next(struct endpoints *endpoints);

/* The endpoint that answered last, unless it has failed since; otherwise the next. */
struct endpoint *endpoints_current(struct endpoints *endpoints);

/* Notes how an exchange ended. */
void endpoint_report(struct endpoint *endpoint, const struct reply *reply);

/* How long to wait for a quick request. It grows while the endpoint is silent, since the link may
 * just be slow. */
int32_t endpoint_patience_ms(const struct endpoint *endpoint);

/* A connection with nothing on it or, when very many are open, the one with the least. */
struct client *endpoint_client(struct endpoint *endpoint);

/* A connection that endpoint_client() never gives out. */
struct client *endpoint_metadata_client(struct endpoint *endpoint);
