/* One blocking request to the destination cluster. */
#pragma once

#include "broker/net/cluster_client.h"
#include "cli/kafka-cluster-mirrors/options.h"

struct call_spec {
  const struct wire_api *api;
  const void *request;
  /* As in struct destination. Without the first, one attempt may take all the time. */
  error_code (*error_of)(const void *response);
  void (*before_attempt)(void *request, int32_t timeout_ms);
  bool is_optional; /* it only adds to what an earlier call told: it is brief, and fails silently */
  bool is_repeated; /* an earlier call has warned of what is amiss in --command-config */
};

/* Sends the request to any broker, retrying until the time is up. Returns the last response, in the
 * arena, or NULL after saying on stderr why there is none. */
void *call_cluster(const struct options *options, const struct call_spec *spec,
                   struct arena *arena);
