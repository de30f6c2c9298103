#include "broker/mirror/context.h"

static struct client *client_for(struct mirror_context *context, int32_t broker,
                                 const struct address *address) {
  /* A client for an address that the broker has left stays, since its calls must still end. */
  for (size_t i = 0; i < context->peers.count; i++) {
    const struct peer *peer = &context->peers.items[i];
    if (peer->broker == broker && address_equal(client_address(peer->client), address))
      return peer->client;
  }
  struct client *client = client_new_as(context->env, address, "mirror-peer",
                                        context->config->inter_broker_credentials);
  *VECTOR_PUSH(&context->peers) = (struct peer){broker, client};
  return client;
}

bool mirror_context_send(struct mirror_context *context, int32_t broker,
                         const struct exchange *exchange, struct call *call) {
  const struct address *address =
      image_broker_address(context->image, broker, context->config->inter_broker_listener->name);
  if (!address || image_broker(context->image, broker)->fenced)
    return false;
  client_send(client_for(context, broker, address), exchange, call);
  return true;
}

void mirror_context_free_peers(struct mirror_context *context) {
  for (size_t i = 0; i < context->peers.count; i++)
    client_free(context->peers.items[i].client);
  free(context->peers.items);
}
