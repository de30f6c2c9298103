/* DescribeConfigs and ListConfigResources. */
#include "broker/base/text.h"
#include "broker/controller/config_access.h"
#include "broker/controller/mentions.h"
#include "broker/controller/responses.h"
#include "broker/metadata/dynamic_config.h"
#include "broker/server/descriptions.h"
#include "broker/wire/messages/administration.h"
#include "broker/wire/messages/cluster.h"

/* ---- DescribeConfigs ---- */

/* So that repeating a name cannot exhaust the memory. */
enum { MAX_MENTIONS = 8 };

static error_code find_entries(const struct config_context *context,
                               const struct describe_configs_request_resource *asked,
                               struct config_entries *entries, struct error *error) {
  const char *name = asked->resource_name;
  if (asked->resource_type == RESOURCE_GROUP) {
    *entries = describe_group_configs(context, name);
  } else if (asked->resource_type == RESOURCE_TOPIC) {
    const struct image_topic *topic = image_topic(context->image, name);
    if (!topic)
      return error_set(error, ERR_UNKNOWN_TOPIC_OR_PARTITION, "There is no topic %s.", name);
    *entries = describe_topic_configs(context, &topic->configs);
  } else if (text_equal(name, ALL_BROKERS)) {
    *entries = describe_cluster_configs(context);
  } else if (text_equal(name, arena_format(context->arena, "%d", context->base->node_id))) {
    *entries = describe_own_configs(context);
  } else {
    return error_set(error, ERR_INVALID_REQUEST, "this is node %d, and cannot describe '%s'",
                     context->base->node_id, name);
  }
  return ERR_NONE;
}

static bool is_wanted(const struct describe_configs_request_resource *asked, const char *key) {
  for (int32_t i = 0; i < asked->configuration_keys_count; i++)
    if (text_equal(asked->configuration_keys[i], key))
      return true;
  return asked->configuration_keys_count <= 0;
}

/* It borrows nothing from the entry. */
static struct describe_configs_response_config describe_entry(const struct config_entry *entry,
                                                              struct request *request) {
  const struct describe_configs_request *body = request->body;
  struct arena *arena = &request->arena;
  int32_t count = body->include_synonyms ? entry->synonym_count : 0;
  struct describe_configs_response_synonym *synonyms =
      WIRE_NEW(arena, describe_configs_response_synonym, count);
  for (int32_t i = 0; i < count; i++) {
    const struct config_synonym *synonym = &entry->synonyms[i];
    synonyms[i] = (struct describe_configs_response_synonym){arena_text(arena, synonym->key),
                                                             arena_text(arena, synonym->value),
                                                             (int8_t)synonym->source};
  }
  return (struct describe_configs_response_config){
      .name = arena_text(arena, entry->key),
      .value = arena_text(arena, entry->effective.value),
      .read_only = entry->is_read_only,
      .config_source = (int8_t)entry->effective.source,
      .is_sensitive = entry->is_sensitive,
      .synonyms = synonyms,
      .synonyms_count = count,
      .config_type = entry->type,
  };
}

static void describe_resource(const struct config_context *context, struct request *request,
                              const struct describe_configs_request_resource *asked,
                              struct describe_configs_response_result *answer) {
  struct config_entries entries = {0};
  struct error error;
  answer->error_code = authorize_configs(request, ACL_DESCRIBE_CONFIGS, asked->resource_type,
                                         asked->resource_name, &error);
  if (answer->error_code == ERR_NONE)
    answer->error_code = find_entries(context, asked, &entries, &error);
  answer->error_message = message_of(answer->error_code, &error, &request->arena);
  answer->configs = WIRE_NEW(&request->arena, describe_configs_response_config, entries.count);
  for (int32_t i = 0; i < entries.count; i++)
    if (is_wanted(asked, entries.items[i].key))
      answer->configs[answer->configs_count++] = describe_entry(&entries.items[i], request);
}

static void handle_describe_configs(void *part, struct request *request) {
  const struct descriptions *descriptions = part;
  const struct describe_configs_request *asked = request->body;
  struct describe_configs_response *response = response_for(request);
  struct arena scratch = {0};
  struct config_context context = {descriptions->config, quorum_image(descriptions->quorum),
                                   &scratch};
  struct mentions mentions = {.arena = &request->arena};
  for (int32_t i = 0; i < asked->resources_count; i++) {
    struct describe_configs_response_result *answer = &response->results[i];
    const char *identity =
        resource_identity(answer->resource_type, answer->resource_name, &request->arena);
    if (mentions_add(&mentions, identity) <= MAX_MENTIONS) {
      describe_resource(&context, request, &asked->resources[i], answer);
    } else {
      answer->error_code = ERR_INVALID_REQUEST;
      answer->error_message = "the request names this resource too often";
    }
    arena_reset(&scratch);
  }
  mentions_free(&mentions);
  arena_free(&scratch);
  request_respond(request, response);
}

/* ---- ListConfigResources (KIP-1142) ---- */

/* The types are powers of two. Version 0 lists only client metrics, of which there are none. */
static int wanted_types(const struct request *request) {
  enum { LISTED = RESOURCE_TOPIC | RESOURCE_BROKER | RESOURCE_GROUP };
  enum { KNOWN = LISTED | RESOURCE_BROKER_LOGGER | RESOURCE_CLIENT_METRICS };
  const struct list_config_resources_request *asked = request->body;
  if (asked->resource_types_count == 0)
    return request->version == 0 ? RESOURCE_CLIENT_METRICS : LISTED;
  int wanted = 0;
  for (int32_t i = 0; i < asked->resource_types_count; i++) {
    int type = (uint8_t)asked->resource_types[i];
    if (!(type & KNOWN) || (type & (type - 1)))
      return 0;
    wanted |= type;
  }
  return wanted;
}

static void list_if_wanted(struct list_config_resources_response *response, int wanted,
                           enum config_resource type, const char *name) {
  if (wanted & (int)type)
    response->config_resources[response->config_resources_count++] =
        (struct list_config_resources_response_resource){name, (int8_t)type};
}

static void handle_list_config_resources(void *part, struct request *request) {
  const struct image *image = quorum_image(((const struct descriptions *)part)->quorum);
  int wanted = wanted_types(request);
  struct list_config_resources_response response = {
      .error_code = wanted ? ERR_NONE : ERR_UNSUPPORTED_VERSION,
      .config_resources = WIRE_NEW(&request->arena, list_config_resources_response_resource,
                                   HASH_COUNT(image->group_configs) + HASH_COUNT(image->brokers) +
                                       HASH_COUNT(image->topics))};
  HASH_EACH (const struct image_resource, group, image->group_configs)
    list_if_wanted(&response, wanted, RESOURCE_GROUP, group->name);
  HASH_EACH (const struct image_broker, broker, image->brokers)
    list_if_wanted(&response, wanted, RESOURCE_BROKER,
                   arena_format(&request->arena, "%d", broker->id));
  HASH_EACH (const struct image_topic, topic, image->topics)
    list_if_wanted(&response, wanted, RESOURCE_TOPIC, topic->name);
  request_respond(request, &response);
}

const struct route configs_routes[] = {
    {&describe_configs_api, handle_describe_configs, HANDLER_AUTHORIZES},
    {&list_config_resources_api, handle_list_config_resources, NEEDS_CLUSTER_DESCRIBE_CONFIGS},
    {0},
};
