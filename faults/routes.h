/* Who sends which requests to whom, so that a fault can be aimed at one that really flows. */
#pragma once

#include "broker/base/containers.h"
#include "faults/faults.h"

struct request_route {
  int16_t api_key;
  struct sim_node *from, *to;
  int64_t latest_us; /* when a request last arrived */
  bool is_awaited;   /* whether the next one is reported */
};

enum { ROUTE_BUCKETS = 256 };

struct routes {
  struct world_observer observer;
  VECTOR(struct request_route) buckets[ROUTE_BUCKETS];
  /* Runs as an awaited request arrives, before its receiver sees it. */
  void (*on_request)(void *context, struct request_route route);
  void *context;
};

/* The run's own, which watches from the first call on. Set `on_request` before awaiting one. */
struct routes *faults_routes(struct faults *faults);

/* Adds it if it is new. It may move when another is added. */
struct request_route *routes_find(struct routes *routes, int16_t api_key, struct sim_node *from,
                                  struct sim_node *to);
