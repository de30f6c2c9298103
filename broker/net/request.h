/* A request that a node is serving, and the routes that lead to its handler.
 *
 * As in Kafka, a connection has one request in progress at a time. A request stays valid until it
 * is ended by one of the calls below, even if its connection closes first. When the node is freed,
 * its parts drop their requests unanswered, and the listeners, which go last, release them. */
#pragma once

#include "broker/base/broker_config.h"
#include "broker/base/env.h"
#include "broker/wire/codec.h"

struct request {
  const struct wire_api *api;
  int16_t version;
  /* The decoded request. It borrows from a frame that the request owns and a handler may change. */
  void *body;
  /* For the handler's state and its response. It ends with the request. */
  struct arena arena;
  const char *client_id; /* never NULL */
  const char *client_host;
  const struct listener_config *listener;
};

/* Whether its connection has closed, so that no answer can reach the client. */
bool request_is_abandoned(struct request *request);

/* Each of these ends the request. None runs a handler or any other callback. */
void request_respond(struct request *request, const void *response);
void request_end_silently(struct request *request);
void request_end_by_closing(struct request *request);

/* A part offers an array of these that ends with a zeroed one. */
struct route {
  const struct wire_api *api;
  void (*handle)(void *part, struct request *request);
};
