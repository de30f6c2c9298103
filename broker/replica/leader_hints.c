#include "broker/replica/leader_hints.h"

void hint_endpoint(const struct replicas *replicas, struct request *request, int32_t broker,
                   struct node_endpoint **endpoints, int32_t *count) {
  const struct image *image = replicas->image;
  const struct address *address = image_broker_address(image, broker, request->listener->name);
  if (!address || !image_broker_is_live(image, broker))
    return;
  if (!*endpoints)
    *endpoints = WIRE_NEW(&request->arena, node_endpoint, HASH_COUNT(image->brokers));
  for (int32_t i = 0; i < *count; i++)
    if ((*endpoints)[i].node_id == broker)
      return;
  (*endpoints)[(*count)++] = (struct node_endpoint){broker, address->host, address->port,
                                                    image_broker(image, broker)->rack};
}
