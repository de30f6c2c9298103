/* Accepts connections, reads their frames, and hands each decoded request to its route. It answers
 * ApiVersions itself, from the routes that it has, and SASL's requests. */
#pragma once

#include "broker/net/request.h"

struct connection_limits;
struct listener;
struct scram_directory;
struct traffic;

struct listener *listener_new(struct env *env, const struct broker_config *config,
                              const struct listener_config *listener_config);

/* Of two routes for one API, the first that was added serves it. */
void listener_add_routes(struct listener *listener, const struct route *routes, void *part);

/* Before the first connection. Without them, all is allowed and nothing is counted. */
void listener_set_guards(struct listener *listener, struct authorizer *authorizer,
                         struct meter *meter);

/* Before the listener serves. Without one, there are no SCRAM users. */
void listener_set_scram_directory(struct listener *listener, struct scram_directory *directory);

/* Before the first connection. They are borrowed, and may be shared with other listeners. */
void listener_set_limits(struct listener *listener, struct connection_limits *limits);

/* Requests are counted only if metrics.address is set. */
const struct traffic *listener_traffic(const struct listener *listener);

/* Binds the address. Connections are accepted, but not read until listener_serve(). */
error_code listener_bind(struct listener *listener, struct error *error);
void listener_serve(struct listener *listener);

/* Closes its connections and releases their requests. */
void listener_free(struct listener *listener);
