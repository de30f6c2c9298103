/* What a listener has served, for the metrics. A zeroed one is empty. */
#pragma once

#include "broker/base/metrics.h"
#include "broker/wire/codec.h"

struct traffic {
  const char *listener_name;
  int64_t open_count;
  int64_t accepted_count;
  struct api_traffic *apis;
};

struct served_request {
  const struct wire_api *api;
  const void *response; /* NULL if none was sent */
  size_t request_bytes;
  size_t response_bytes;
  int64_t elapsed_ms;
};

void traffic_note(struct traffic *traffic, const struct served_request *served);
void traffic_free(struct traffic *traffic);

/* `all` ends with NULL. */
void traffic_measure(const struct traffic *const *all, struct metrics *metrics);
