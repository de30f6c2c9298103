/* max.connections and max.connections.per.ip, over all of a node's broker listeners. */
#pragma once

#include "broker/base/broker_config.h"

struct connection_limits;

/* NULL with `error` set if max.connections.per.ip.overrides is malformed. */
struct connection_limits *connection_limits_new(const struct broker_config *config,
                                                struct error *error);
void connection_limits_free(struct connection_limits *limits);

/* Counts a new connection, even one that may not stay. Returns NULL, or the key that it exceeds. */
const char *connection_limits_enter(struct connection_limits *limits,
                                    const struct listener_config *listener, const char *host);
void connection_limits_leave(struct connection_limits *limits,
                             const struct listener_config *listener, const char *host);
