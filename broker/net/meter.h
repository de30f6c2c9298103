/* What a connection asks about its client's quotas: see security/quota_meter.h. A client that has
 * used too much is answered at once, told how long to wait, and not read until then (KIP-219). */
#pragma once

#include "broker/net/request.h"

struct request_cost {
  size_t request_bytes;
  size_t response_bytes;
};

struct meter {
  /* 0 for a new connection that may stay, or else how long to hold it before it is closed. */
  int32_t (*admit)(struct meter *meter, const char *host);
  /* Before the handler. It may make a fetch ask for less. */
  void (*prepare)(struct meter *meter, struct request *request);
  /* As the request ends. It may raise the request's throttle_ms. */
  void (*charge)(struct meter *meter, struct request *request, struct request_cost cost);
  bool (*take_mutations)(struct meter *meter, struct request *request, int32_t partitions);
};

/* Counts partitions that are about to be created or deleted (KIP-599). If it returns false, they
 * are not counted, and must be refused with THROTTLING_QUOTA_EXCEEDED. */
static inline bool request_take_mutations(struct request *request, int32_t partitions) {
  return !request->meter || request->meter->take_mutations(request->meter, request, partitions);
}

/* A response's throttle_time_ms, or 0 if it has none. */
int32_t response_throttle_ms(const struct wire_api *api, const void *response);

/* A shallow copy, in the request's arena, that tells of the request's throttle_ms. */
const void *response_with_throttle(struct request *request, const void *response);
