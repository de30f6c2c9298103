/* A channel's SASL exchange, in the state CHANNEL_AUTHENTICATING. Each call returns NULL, or why
 * the channel is of no use. */
#pragma once

#include "broker/net/channel.h"

const char *channel_login_begin(struct channel *channel);

/* The channel is ready after the last answer. The cause may lie in the arena. */
const char *channel_login_take(struct channel *channel, struct bytes frame, struct arena *arena);
