/* Tells a client that came to the wrong broker where a partition's leader is (KIP-951). */
#pragma once

#include "broker/replica/lookup.h"

/* Adds the broker to a response's endpoints, unless it is among them or cannot be reached on the
 * request's listener. The array begins as NULL. */
void hint_endpoint(const struct replicas *replicas, struct request *request, int32_t broker,
                   struct node_endpoint **endpoints, int32_t *count);
