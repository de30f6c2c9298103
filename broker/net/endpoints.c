#include "broker/net/endpoints.h"

#include "broker/base/containers.h"

enum {
  MAX_CONNECTIONS = 16,
  PATIENCE_MS = 3000,
  MAX_PATIENCE_MS = 12000,
  SHUNNED_MS = 10000,
};

struct endpoint {
  struct endpoints *set;
  struct address address;
  bool is_bootstrap;
  bool is_broker;
  uint64_t picked_at; /* by the set's count */
  bool has_failed;    /* since its last answer */
  int64_t failed_ms;
  int32_t patience_ms;
  struct client *clients[MAX_CONNECTIONS];
  struct client *metadata_client;
  struct endpoint *next;
};

void endpoints_free(struct endpoints *endpoints) {
  struct endpoint *endpoint, *next;
  LL_FOREACH_SAFE (endpoints->all, endpoint, next) {
    for (size_t i = 0; i < MAX_CONNECTIONS; i++)
      client_free(endpoint->clients[i]);
    client_free(endpoint->metadata_client);
    free(endpoint);
  }
  credentials_release(endpoints->credentials);
}

struct endpoint *endpoints_at(struct endpoints *endpoints, const struct address *address) {
  struct endpoint **link = &endpoints->all;
  while (*link && !address_equal(&(*link)->address, address))
    link = &(*link)->next;
  if (!*link) {
    *link = NEW(struct endpoint);
    **link = (struct endpoint){.set = endpoints, .address = *address, .patience_ms = PATIENCE_MS};
  }
  return *link;
}

void endpoints_add_bootstrap(struct endpoints *endpoints, const struct address *address) {
  endpoints_at(endpoints, address)->is_bootstrap = true;
}

void endpoints_set_brokers(struct endpoints *endpoints, const struct metadata_response *metadata) {
  for (struct endpoint *endpoint = endpoints->all; endpoint; endpoint = endpoint->next)
    endpoint->is_broker = false;
  for (int32_t i = 0; i < metadata->brokers_count; i++) {
    struct address address;
    if (address_set(&address, metadata->brokers[i].host, metadata->brokers[i].port))
      endpoints_at(endpoints, &address)->is_broker = true;
  }
}

static struct endpoint *longest_unpicked(struct endpoint *best, struct endpoint *candidate) {
  return !best || candidate->picked_at < best->picked_at ? candidate : best;
}

struct endpoint *endpoints_next(struct endpoints *endpoints) {
  int64_t now_ms = env_now_ms(endpoints->env);
  struct endpoint *healthy = NULL;
  struct endpoint *any = NULL;
  bool have_all_failed = true;
  for (struct endpoint *endpoint = endpoints->all; endpoint; endpoint = endpoint->next) {
    have_all_failed &= !endpoint->is_broker || endpoint->has_failed;
    if (endpoint->is_broker &&
        (!endpoint->has_failed || now_ms - endpoint->failed_ms >= SHUNNED_MS))
      healthy = longest_unpicked(healthy, endpoint);
    if (endpoint->is_broker || endpoint->is_bootstrap)
      any = longest_unpicked(any, endpoint);
  }
  struct endpoint *picked = have_all_failed ? any : healthy;
  ASSERT(picked);
  picked->picked_at = ++endpoints->pick_count;
  return picked;
}

struct endpoint *endpoints_current(struct endpoints *endpoints) {
  return endpoints->last_to_answer ? endpoints->last_to_answer : endpoints_next(endpoints);
}

void endpoint_report(struct endpoint *endpoint, const struct reply *reply) {
  struct endpoints *set = endpoint->set;
  endpoint->has_failed = reply->error != ERR_NONE;
  if (!endpoint->has_failed) {
    endpoint->patience_ms = PATIENCE_MS;
    set->last_to_answer = endpoint;
    return;
  }
  endpoint->failed_ms = env_now_ms(set->env);
  if (reply->error == ERR_REQUEST_TIMED_OUT)
    endpoint->patience_ms = min_i32(endpoint->patience_ms + PATIENCE_MS / 2, MAX_PATIENCE_MS);
  if (set->last_to_answer == endpoint)
    set->last_to_answer = NULL;
}

int32_t endpoint_patience_ms(const struct endpoint *endpoint) {
  return endpoint->patience_ms;
}

static struct client *open_client(struct endpoint *endpoint, struct client **slot) {
  if (!*slot)
    *slot = client_new_as(endpoint->set->env, &endpoint->address, endpoint->set->client_id,
                          endpoint->set->credentials);
  return *slot;
}

struct client *endpoint_client(struct endpoint *endpoint) {
  struct client *best = open_client(endpoint, &endpoint->clients[0]);
  for (size_t i = 1; i < MAX_CONNECTIONS && client_queue_length(best) > 0; i++) {
    struct client *client = open_client(endpoint, &endpoint->clients[i]);
    if (client_queue_length(client) < client_queue_length(best))
      best = client;
  }
  return best;
}

struct client *endpoint_metadata_client(struct endpoint *endpoint) {
  return open_client(endpoint, &endpoint->metadata_client);
}
