/* A broker's side of the requests that only the active controller can answer. It passes them on in
 * the client's name, so the controller's handler authorizes them as if they had come directly. */
#pragma once

#include "broker/quorum/quorum.h"

struct forwarder;

struct forwarder *forwarder_new(struct env *env, const struct broker_config *config,
                                struct quorum *quorum);
void forwarder_free(struct forwarder *forwarder);

/* The handler for any API with a flexible version. Its part is the forwarder. It answers once this
 * broker's image holds the result, so that the client's next request finds it. */
void forward_to_controller(void *part, struct request *request);

/* For the APIs of controller_routes. Their part is the forwarder. */
extern const struct route forwarder_routes[];
