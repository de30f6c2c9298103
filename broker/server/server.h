/* One Kafka node, broker or controller or both, assembled on an env. */
#pragma once

#include "broker/base/env.h"
#include "broker/base/metrics.h"
#include "broker/base/properties.h"

struct server;

/* Checks the settings, formats or recovers the data folder, and starts listening. It may block on
 * the disk. Returns NULL with `error` set if the node cannot start; by then it has released all
 * that it took from the env. EVENT_BROKER_READY says when clients are served. */
struct server *server_start(struct env *env, const struct properties *properties,
                            struct error *error);

/* Has each part write its metrics. The work grows with the partitions and groups. */
void server_measure(const struct server *server, struct metrics *metrics);

/* Begins a controlled shutdown: the node serves on while its partitions, and the quorum, get other
 * leaders. `done` runs once, within a broker's session and an election's timeout, and should go on
 * with server_shut_down(). False, with no call, if there is nothing to hand over, or the second
 * time. */
bool server_hand_over(struct server *server, void (*done)(void *context), void *context);

/* Makes everything durable, blocking, and notes the shutdown as clean (KIP-966). The env must be
 * halted before it runs another callback. Leaving this out is a crash. */
void server_shut_down(struct server *server);

/* Call it once the env is halted. */
void server_free(struct server *server);
