#include "broker/net/meter.h"

static int32_t *throttle_field(const struct wire_type *type, const void *response) {
  for (size_t i = 0; i < type->field_count; i++)
    if (type->fields[i].kind == WIRE_I32 && strcmp(type->fields[i].name, "throttle_time_ms") == 0)
      return (void *)wire_field_items(&type->fields[i], response).first;
  return NULL;
}

int32_t response_throttle_ms(const struct wire_api *api, const void *response) {
  const int32_t *field = throttle_field(api->response, response);
  return field ? *field : 0;
}

const void *response_with_throttle(struct request *request, const void *response) {
  const struct wire_type *type = request->api->response;
  void *copy = memcpy(arena_allocate(&request->arena, type->size), response, type->size);
  int32_t *field = throttle_field(type, copy);
  if (field)
    *field = request->throttle_ms;
  return copy;
}
