#include "broker/metadata/topic_config.h"
#include "broker/server/descriptions.h"
#include "broker/wire/messages/cluster.h"

static bool is_wanted(const struct describe_configs_request_resource *asked, const char *key) {
  for (int32_t i = 0; i < asked->configuration_keys_count; i++)
    if (text_equal(asked->configuration_keys[i], key))
      return true;
  return asked->configuration_keys_count <= 0;
}

static void describe_resource(const struct descriptions *descriptions,
                              const struct describe_configs_request_resource *asked,
                              struct arena *arena,
                              struct describe_configs_response_result *answer) {
  answer->resource_type = asked->resource_type;
  answer->resource_name = asked->resource_name;
  if (asked->resource_type != RESOURCE_TOPIC) {
    answer->error_code = ERR_INVALID_REQUEST;
    answer->error_message = "Only the configs of topics can be described.";
    return;
  }
  const struct image_topic *topic =
      image_topic(quorum_image(descriptions->quorum), asked->resource_name);
  if (!topic) {
    answer->error_code = ERR_UNKNOWN_TOPIC_OR_PARTITION;
    answer->error_message = arena_format(arena, "There is no topic %s.", asked->resource_name);
    return;
  }
  struct topic_config_list list = topic_config_list(descriptions->config, &topic->configs, arena);
  answer->configs = WIRE_NEW(arena, describe_configs_response_config, list.count);
  for (int32_t i = 0; i < list.count; i++) {
    const struct topic_config_entry *entry = &list.entries[i];
    if (is_wanted(asked, entry->key))
      answer->configs[answer->configs_count++] =
          (struct describe_configs_response_config){.name = entry->key,
                                                    .value = entry->value,
                                                    .config_source = (int8_t)entry->source,
                                                    .config_type = entry->type};
  }
}

void handle_describe_configs(void *part, struct request *request) {
  const struct describe_configs_request *asked = request->body;
  struct describe_configs_response response = {
      .results =
          WIRE_NEW(&request->arena, describe_configs_response_result, asked->resources_count),
      .results_count = asked->resources_count};
  for (int32_t i = 0; i < asked->resources_count; i++)
    describe_resource(part, &asked->resources[i], &request->arena, &response.results[i]);
  request_respond(request, &response);
}
