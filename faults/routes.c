#include "faults/routes.h"

#include "faults/internal.h"

enum { API_KEY_POSITION = 4 };

struct request_route *routes_find(struct routes *routes, int16_t api_key, struct sim_node *from,
                                  struct sim_node *to) {
  size_t bucket = ((size_t)(uint16_t)api_key * 961 + from->index * 31 + to->index) % ROUTE_BUCKETS;
  for (size_t i = 0; i < routes->buckets[bucket].count; i++) {
    struct request_route *route = &routes->buckets[bucket].items[i];
    if (route->api_key == api_key && route->from == from && route->to == to)
      return route;
  }
  struct request_route *route = VECTOR_PUSH(&routes->buckets[bucket]);
  *route = (struct request_route){.api_key = api_key, .from = from, .to = to, .latest_us = -1};
  return route;
}

static void on_message(void *context, const struct sim_message *message) {
  struct routes *routes = context;
  if (!message->is_request || message->bytes.size < API_KEY_POSITION + sizeof(int16_t))
    return;
  int16_t api_key = load_i16(message->bytes.data + API_KEY_POSITION);
  struct request_route *route = routes_find(routes, api_key, message->from, message->to);
  route->latest_us = world_now_us(message->to->world);
  if (!route->is_awaited)
    return;
  route->is_awaited = false;
  routes->on_request(routes->context, *route);
}

void routes_free(struct faults *faults) {
  struct routes *routes = faults->routes;
  if (!routes)
    return;
  world_unobserve(faults->world, &routes->observer);
  for (size_t i = 0; i < ROUTE_BUCKETS; i++)
    free(routes->buckets[i].items);
  free(routes);
}

struct routes *faults_routes(struct faults *faults) {
  if (!faults->routes) {
    struct routes *routes = faults->routes = NEW(struct routes);
    routes->observer = (struct world_observer){.context = routes, .on_message = on_message};
    world_observe(faults->world, &routes->observer);
  }
  return faults->routes;
}
