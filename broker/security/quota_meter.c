#include "broker/security/quota_meter.h"

#include "broker/net/access.h"
#include "broker/security/buckets.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/records.h"
#include "broker/wire/messages/sasl.h"
#include "broker/wire/messages/transactions.h"

/* Time is reckoned, not measured, so that a run repeats: so much a request, and so much a byte. */
#define SECONDS_A_REQUEST 50e-6
#define SECONDS_A_BYTE 1e-9

/* Client ids that agree this far share a bucket, which bounds a bucket's size. */
enum { MAX_COUNTED_CLIENT_ID = 256 };

struct quota_meter {
  struct meter interface;
  struct env *env;
  const struct broker_config *config;
  const struct quota_table *table;
  struct buckets buckets;
  struct buffer key;
};

static struct quota_meter *quota_meter_of(struct meter *interface) {
  return CONTAINER_OF(interface, struct quota_meter, interface);
}

/* ---- Whose quota ---- */

static const struct quota *first_limiting(struct quota_meter *meter, enum quota_kind kind,
                                          const struct quota_entity *candidates, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const struct quota *quota = quota_table_find(meter->table, candidates[i], &meter->key);
    if (quota && quota->limits[kind] > 0)
      return quota;
  }
  return NULL;
}

/* Clients share a bucket if they agree in the dimensions that the quota has, defaults included. */
static struct bucket *bucket_under(struct quota_meter *meter, const struct quota *quota,
                                   enum quota_kind kind, struct quota_entity client) {
  if (!quota)
    return NULL;
  for (size_t i = 0; i < QUOTA_DIMENSION_COUNT; i++)
    if (!quota->entity.names[i])
      client.names[i] = NULL;
  char client_id[MAX_COUNTED_CLIENT_ID + 1] = "";
  if (client.names[QUOTA_CLIENT_ID])
    client.names[QUOTA_CLIENT_ID] =
        strncat(client_id, client.names[QUOTA_CLIENT_ID], MAX_COUNTED_CLIENT_ID);
  quota_entity_key(client, &meter->key);
  buffer_put_i8(&meter->key, (int8_t)kind);
  return buckets_get(&meter->buckets, buffer_bytes(&meter->key), quota->limits[kind],
                     env_now_ms(meter->env));
}

/* NULL if no quota of this kind applies. */
static struct bucket *bucket_of(struct quota_meter *meter, const struct request *request,
                                enum quota_kind kind) {
  if (meter->table->counts[kind] == 0)
    return NULL;
  const char *colon = strchr(request->principal, ':');
  const char *user = colon ? colon + 1 : request->principal;
  const char *id = request->client_id;
  const struct quota_entity by_precedence[] = {
      {{user, id}},          {{user, QUOTA_DEFAULT}},          {{user}},
      {{QUOTA_DEFAULT, id}}, {{QUOTA_DEFAULT, QUOTA_DEFAULT}}, {{QUOTA_DEFAULT}},
      {{NULL, id}},          {{NULL, QUOTA_DEFAULT}},
  };
  return bucket_under(meter, first_limiting(meter, kind, by_precedence, COUNT_OF(by_precedence)),
                      kind, by_precedence[0]);
}

static bool is_for_brokers(const struct request *request) {
  const struct wire_api *api = request->api;
  if (api == &fetch_api) {
    const struct fetch_request *body = request->body;
    return body->replica_id >= 0 || body->replica_state.replica_id >= 0;
  }
  if (api == &offset_for_leader_epoch_api)
    return ((const struct offset_for_leader_epoch_request *)request->body)->replica_id >= 0;
  return api->is_internal || api == &write_txn_markers_api ||
         (api == &add_partitions_to_txn_api && request->version >= 4);
}

/* Until these are over, everybody is the one anonymous user. */
static bool is_for_login(const struct wire_api *api) {
  return api == &api_versions_api || api == &sasl_handshake_api || api == &sasl_authenticate_api;
}

/* A cluster's own traffic is never slowed. A forwarded request is charged where it came in. */
static bool is_exempt(const struct request *request) {
  return !request->listener->serves_broker || request->is_forwarded || is_for_login(request->api) ||
         (is_for_brokers(request) &&
          request_may_quietly(request, ACL_CLUSTER_ACTION, ACL_CLUSTER, ACL_CLUSTER_NAME));
}

/* ---- Charging ---- */

static double burst_seconds(const struct broker_config *config) {
  return (double)max_i32(1, config->quota_windows - 1) * config->quota_window_seconds;
}

static int32_t within_window(const struct broker_config *config, int32_t wait_ms) {
  return (int32_t)min_i64(wait_ms, (int64_t)config->quota_window_seconds * 1000);
}

static void throttle(struct quota_meter *meter, struct request *request, enum quota_kind kind,
                     int32_t wait_ms) {
  if (wait_ms <= request->throttle_ms)
    return;
  request->throttle_ms = wait_ms;
  const char *reason =
      arena_format(&request->arena, "%d ms for client id %s", wait_ms, request->client_id);
  env_emit(meter->env, &(struct event){.type = EVENT_CLIENT_THROTTLED,
                                       .from = request->principal,
                                       .to = quota_kind_name(kind),
                                       .reason = reason});
}

static void charge_kind(struct quota_meter *meter, struct request *request, enum quota_kind kind,
                        double amount) {
  struct bucket *bucket = bucket_of(meter, request, kind);
  if (!bucket)
    return;
  bucket->level += amount;
  int32_t wait_ms = bucket_excess_ms(bucket, burst_seconds(meter->config));
  throttle(meter, request, kind,
           kind == QUOTA_REQUEST_TIME ? within_window(meter->config, wait_ms) : wait_ms);
}

static void charge(struct meter *interface, struct request *request, struct request_cost cost) {
  struct quota_meter *meter = quota_meter_of(interface);
  if (!meter->table->quotas || is_exempt(request))
    return;
  if (request->api == &produce_api)
    charge_kind(meter, request, QUOTA_PRODUCED_BYTES, (double)cost.request_bytes);
  else if (request->api == &fetch_api)
    charge_kind(meter, request, QUOTA_FETCHED_BYTES, (double)cost.response_bytes);
  double seconds =
      SECONDS_A_REQUEST + SECONDS_A_BYTE * (double)(cost.request_bytes + cost.response_bytes);
  charge_kind(meter, request, QUOTA_REQUEST_TIME, seconds * 100);
}

/* A fetch gets what is left of the burst and one window more, so that waits stay short. */
static void prepare(struct meter *interface, struct request *request) {
  struct quota_meter *meter = quota_meter_of(interface);
  if (!meter->table->quotas || request->api != &fetch_api || is_exempt(request))
    return;
  const struct bucket *bucket = bucket_of(meter, request, QUOTA_FETCHED_BYTES);
  if (!bucket)
    return;
  struct fetch_request *body = request->body;
  double left = bucket->rate * burst_seconds(meter->config) - bucket->level;
  double most = (left > 0 ? left : 0) + bucket->rate * meter->config->quota_window_seconds;
  if (most < body->max_bytes) {
    body->max_bytes = (int32_t)most;
    body->min_bytes = min_i32(body->min_bytes, body->max_bytes);
  }
}

/* Older versions do not know the error, and are only slowed down. */
static bool can_be_refused(const struct request *request) {
  return request->client_version >= (request->api == &create_topics_api   ? 6
                                     : request->api == &delete_topics_api ? 5
                                                                          : 3);
}

static bool take_mutations(struct meter *interface, struct request *request, int32_t partitions) {
  struct quota_meter *meter = quota_meter_of(interface);
  const struct broker_config *config = meter->config;
  double burst = (double)config->mutation_quota_windows * config->mutation_quota_window_seconds;
  struct bucket *bucket = bucket_of(meter, request, QUOTA_MUTATIONS);
  if (!bucket)
    return true;
  bool is_refused = can_be_refused(request) && bucket_excess_ms(bucket, burst) > 0;
  if (!is_refused)
    bucket->level += partitions;
  if (is_refused || !can_be_refused(request))
    throttle(meter, request, QUOTA_MUTATIONS, bucket_excess_ms(bucket, burst));
  return !is_refused;
}

static int32_t admit(struct meter *interface, const char *host) {
  struct quota_meter *meter = quota_meter_of(interface);
  if (meter->table->counts[QUOTA_CONNECTIONS] == 0)
    return 0;
  const struct quota_entity by_precedence[] = {{{[QUOTA_IP] = host}},
                                               {{[QUOTA_IP] = QUOTA_DEFAULT}}};
  const struct quota *quota =
      first_limiting(meter, QUOTA_CONNECTIONS, by_precedence, COUNT_OF(by_precedence));
  struct bucket *bucket = bucket_under(meter, quota, QUOTA_CONNECTIONS, by_precedence[0]);
  if (!bucket)
    return 0;
  bucket->level++;
  int32_t wait_ms =
      within_window(meter->config, bucket_excess_ms(bucket, burst_seconds(meter->config)));
  if (wait_ms > 0) {
    bucket->level--;
    env_emit(meter->env, &(struct event){.type = EVENT_CLIENT_THROTTLED,
                                         .from = host,
                                         .to = quota_kind_name(QUOTA_CONNECTIONS),
                                         .reason = "its connection is closed"});
  }
  return wait_ms;
}

struct meter *quota_meter_new(struct env *env, const struct broker_config *config,
                              const struct image *image) {
  struct quota_meter *meter = NEW(struct quota_meter);
  *meter = (struct quota_meter){
      {admit, prepare, charge, take_mutations}, env, config, .table = &image->quotas};
  return &meter->interface;
}

void quota_meter_free(struct meter *meter) {
  if (!meter)
    return;
  buckets_free(&quota_meter_of(meter)->buckets);
  buffer_free(&quota_meter_of(meter)->key);
  free(quota_meter_of(meter));
}
