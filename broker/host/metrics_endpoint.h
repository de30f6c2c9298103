/* Serves GET /metrics over HTTP, one request a connection, to a few scrapers at a time. */
#pragma once

#include "broker/base/env.h"
#include "broker/base/metrics.h"

struct metrics_endpoint;

/* `address` is PORT, which means loopback, or HOST:PORT. `measure` fills the page at each scrape.
 * Returns NULL with `error` set if it cannot listen. */
struct metrics_endpoint *metrics_endpoint_new(struct env *env, const char *address,
                                              void (*measure)(void *context, struct metrics *),
                                              void *context, struct error *error);
void metrics_endpoint_free(struct metrics_endpoint *endpoint);
