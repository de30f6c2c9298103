#include "broker/group/consumer_protocol.h"

/* A newer version only adds fields at the end. */
int16_t consumer_protocol_version(struct bytes subscription) {
  if (subscription.size < sizeof(int16_t))
    return 0;
  return (int16_t)max_i32(0, min_i32(load_i16(subscription.data), CONSUMER_PROTOCOL_VERSION));
}

static void *decode(const struct wire_type *type, struct bytes bytes, struct arena *arena) {
  if (bytes.size < sizeof(int16_t) || load_i16(bytes.data) < 0)
    return NULL;
  return wire_decode(type, consumer_protocol_version(bytes), bytes_skip(bytes, sizeof(int16_t)),
                     arena);
}

struct consumer_protocol_subscription *subscription_decode(struct bytes bytes,
                                                           struct arena *arena) {
  return decode(&consumer_protocol_subscription_type, bytes, arena);
}

const struct consumer_protocol_assignment *assignment_decode(struct bytes bytes,
                                                             struct arena *arena) {
  return bytes.size == 0 ? &consumer_protocol_assignment_default
                         : decode(&consumer_protocol_assignment_type, bytes, arena);
}

struct bytes consumer_protocol_encode(const struct wire_type *type, int16_t version,
                                      const void *message, struct arena *arena) {
  struct buffer buffer = {0};
  buffer_put_i16(&buffer, version);
  wire_encode(type, version, message, &buffer);
  struct bytes bytes = arena_bytes(arena, buffer_bytes(&buffer));
  buffer_free(&buffer);
  return bytes;
}
