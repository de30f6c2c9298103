/* This node's replica of the metadata log, as voter or observer, and the image that its committed
 * records build. This is the view for a broker's parts; the controller has its own. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/net/client.h"

struct quorum;

/* Committed metadata. The pointer is the same for the quorum's whole life. */
const struct image *quorum_image(const struct quorum *quorum);

/* NO_NODE if none is known. */
int32_t quorum_leader(const struct quorum *quorum);

/* Requests to the active controller, over a connection of their own. */
struct controller_channel;

struct controller_channel *controller_channel_new(struct env *env, struct quorum *quorum,
                                                  const char *client_id);
void controller_channel_free(struct controller_channel *channel);

/* Makes one attempt, as client_send() does. It fails with ERR_NOT_CONTROLLER if no leader is known,
 * and with ERR_NETWORK_EXCEPTION as soon as the leader changes. */
void controller_channel_send(struct controller_channel *channel, const struct exchange *exchange,
                             struct call *call);
