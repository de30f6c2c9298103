#include "broker/security/access_listings.h"

#include "broker/quorum/quorum.h"
#include "broker/wire/messages/access.h"

/* ---- ACLs ---- */

struct acl_listing {
  struct describe_acls_response response;
  struct describe_acls_response_entry *next_entry;
  const char *last_name;
  VECTOR(const struct acl_table *) hidden;
};

/* Two clusters that mirror each other would otherwise keep a revoked ACL alive between them. */
static void hide_copies_from(struct acl_listing *listing, const struct image *image,
                             const char *cluster_id) {
  HASH_EACH (const struct image_mirror, mirror, image->mirrors)
    if (text_equal(properties_get(&mirror->configs, "source.cluster.id"), cluster_id) &&
        image_mirror_is_running(image, mirror->name))
      *VECTOR_PUSH(&listing->hidden) = &mirror->acls;
}

static void list_acl(void *context, const struct acl *acl) {
  struct acl_listing *listing = context;
  struct describe_acls_response *response = &listing->response;
  for (size_t i = 0; i < listing->hidden.count; i++)
    if (acl_table_has(listing->hidden.items[i], acl))
      return;
  /* Each pattern has a name of its own in memory. */
  if (listing->last_name != acl->resource_name)
    response->resources[response->resources_count++] = (struct describe_acls_response_resource){
        acl->resource_type, acl->resource_name, acl->pattern_type, listing->next_entry, 0};
  listing->last_name = acl->resource_name;
  *listing->next_entry++ = (struct describe_acls_response_entry){
      acl->principal, acl->host, acl->operation, acl->permission_type};
  response->resources[response->resources_count - 1].acls_count++;
}

static void handle_describe_acls(void *part, struct request *request) {
  const struct acl_table *table = &quorum_image(part)->acls;
  const struct describe_acls_request *body = request->body;
  struct acl filter = {body->resource_type,  body->resource_name, body->pattern_type,
                       body->principal,      body->host,          body->operation,
                       body->permission_type};
  struct acl_listing listing = {
      .response.resources =
          WIRE_NEW(&request->arena, describe_acls_response_resource, table->count),
      .next_entry = WIRE_NEW(&request->arena, describe_acls_response_entry, table->count)};
  if (body->destination_id)
    hide_copies_from(&listing, quorum_image(part), body->destination_id);
  struct error error = {0};
  if (!request->authorizer)
    error_set(&error, ERR_SECURITY_DISABLED, NO_AUTHORIZER_MESSAGE);
  else if (!acl_filter_check(&filter, &error))
    acl_table_visit(table, &filter, list_acl, &listing);
  listing.response.error_code = error.code;
  listing.response.error_message = error.message;
  request_respond(request, &listing.response);
  free(listing.hidden.items);
}

/* ---- Quotas ---- */

enum match_type { MATCH_EXACT, MATCH_DEFAULT, MATCH_ANY_NAME };

struct quota_filter {
  const struct describe_client_quotas_request_component *components[QUOTA_DIMENSION_COUNT];
  bool is_strict; /* an entity may have no other dimensions */
};

static error_code add_component(struct quota_filter *filter,
                                const struct describe_client_quotas_request_component *component,
                                struct error *error) {
  const char *type = component->entity_type;
  enum quota_dimension dimension = quota_dimension_of(type);
  if (dimension == QUOTA_DIMENSION_COUNT)
    return error_set(error, *type ? ERR_UNSUPPORTED_VERSION : ERR_INVALID_REQUEST,
                     "An entity type is user, client-id or ip, not '%s'.", type);
  if (filter->components[dimension])
    return error_set(error, ERR_INVALID_REQUEST, "The filter names %s twice.", type);
  if (component->match_type < MATCH_EXACT || component->match_type > MATCH_ANY_NAME)
    return error_set(error, ERR_INVALID_REQUEST, "Unknown match type %d.", component->match_type);
  if ((component->match_type == MATCH_EXACT) != (component->match != NULL))
    return error_set(error, ERR_INVALID_REQUEST, "An exact match takes a name, and no other does.");
  filter->components[dimension] = component;
  return ERR_NONE;
}

static error_code read_filter(const struct describe_client_quotas_request *body,
                              struct quota_filter *filter, struct error *error) {
  *filter = (struct quota_filter){.is_strict = body->strict};
  for (int32_t i = 0; i < body->components_count; i++)
    if (add_component(filter, &body->components[i], error))
      return error->code;
  if (filter->components[QUOTA_IP] && body->components_count > 1)
    return error_set(error, ERR_INVALID_REQUEST, "A filter cannot join ip with user or client-id.");
  return ERR_NONE;
}

static bool matches_name(const struct describe_client_quotas_request_component *component,
                         const char *name) {
  if (!name || component->match_type == MATCH_ANY_NAME)
    return name != NULL;
  return text_equal(name, QUOTA_DEFAULT) ? component->match_type == MATCH_DEFAULT
                                         : text_equal(name, component->match);
}

static bool matches(const struct quota_filter *filter, struct quota_entity entity) {
  for (size_t i = 0; i < QUOTA_DIMENSION_COUNT; i++)
    if (filter->components[i] ? !matches_name(filter->components[i], entity.names[i])
                              : filter->is_strict && entity.names[i])
      return false;
  return true;
}

static struct describe_client_quotas_response_entry entry_of(const struct quota *quota,
                                                             struct arena *arena) {
  struct describe_client_quotas_response_entry entry = {
      .entity = WIRE_NEW(arena, quota_entity_part, QUOTA_DIMENSION_COUNT),
      .values = WIRE_NEW(arena, describe_client_quotas_response_value, QUOTA_KIND_COUNT)};
  for (enum quota_dimension dimension = 0; dimension < QUOTA_DIMENSION_COUNT; dimension++) {
    const char *name = quota->entity.names[dimension];
    if (name)
      entry.entity[entry.entity_count++] = (struct quota_entity_part){
          quota_dimension_name(dimension), text_equal(name, QUOTA_DEFAULT) ? NULL : name};
  }
  for (enum quota_kind kind = 0; kind < QUOTA_KIND_COUNT; kind++)
    if (quota->limits[kind] > 0)
      entry.values[entry.values_count++] = (struct describe_client_quotas_response_value){
          quota_kind_name(kind), quota->limits[kind]};
  return entry;
}

static void handle_describe_quotas(void *part, struct request *request) {
  const struct quota *quotas = quorum_image(part)->quotas.quotas;
  struct describe_client_quotas_response response = {.entries_count = WIRE_NULL};
  struct quota_filter filter;
  struct error error = {0};
  response.error_code = read_filter(request->body, &filter, &error);
  response.error_message = error.message;
  if (!response.error_code) {
    response.entries =
        WIRE_NEW(&request->arena, describe_client_quotas_response_entry, HASH_COUNT(quotas));
    response.entries_count = 0;
    HASH_EACH (const struct quota, quota, quotas)
      if (matches(&filter, quota->entity))
        response.entries[response.entries_count++] = entry_of(quota, &request->arena);
  }
  request_respond(request, &response);
}

const struct route access_listing_routes[] = {
    {&describe_acls_api, handle_describe_acls, NEEDS_CLUSTER_DESCRIBE},
    {&describe_client_quotas_api, handle_describe_quotas, NEEDS_CLUSTER_DESCRIBE_CONFIGS},
    {0},
};
