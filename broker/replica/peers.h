/* Connections from this broker to the others, and to itself, on the inter-broker listener. A broker
 * serves one request of a connection at a time, so each request gets an idle one where possible. */
#pragma once

#include "broker/net/endpoints.h"
#include "broker/replica/replicas.h"

/* An empty set, to be released with endpoints_free(). `client_id` is borrowed. */
struct endpoints peers_of(const struct replicas *replicas, const char *client_id);

/* NULL if there is no such broker. */
struct client *peers_client(struct endpoints *peers, const struct replicas *replicas,
                            int32_t broker);
