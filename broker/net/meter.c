#include "broker/net/meter.h"

static int32_t *throttle_field(const struct wire_api *api, const void *response) {
  return api->throttle_offset < 0 ? NULL : (void *)((uint8_t *)response + api->throttle_offset);
}

int32_t response_throttle_ms(const struct wire_api *api, const void *response) {
  const int32_t *field = throttle_field(api, response);
  return field ? *field : 0;
}

const void *response_with_throttle(struct request *request, const void *response) {
  const struct wire_type *type = request->api->response;
  void *copy = memcpy(arena_allocate(&request->arena, type->size), response, type->size);
  int32_t *field = throttle_field(request->api, copy);
  if (field)
    *field = request->throttle_ms;
  return copy;
}
