#include "broker/replica/peers.h"

#include "broker/replica/state.h"

struct endpoints peers_of(const struct replicas *replicas, const char *client_id) {
  return (struct endpoints){.env = replicas->env,
                            .client_id = client_id,
                            .credentials =
                                credentials_retain(replicas->config->inter_broker_credentials)};
}

struct client *peers_client(struct endpoints *peers, const struct replicas *replicas,
                            int32_t broker) {
  const struct address *address =
      image_broker_address(replicas->image, broker, replicas->config->inter_broker_listener->name);
  return address ? endpoint_client(endpoints_at(peers, address)) : NULL;
}
