#include "broker/mirror/config.h"

#include "broker/base/secret.h"
#include "broker/net/cluster_client.h"

#define MIRROR_KEY(...) CONFIG_KEY(struct mirror_config, __VA_ARGS__)
static const struct config_key KEYS[] = {MIRROR_CONFIG(MIRROR_KEY)};
static const struct config_table TABLE = {KEYS, COUNT_OF(KEYS)};

static error_code check_keys(const struct mirror_config *config,
                             const struct properties *properties, struct error *error) {
  for (size_t i = 0; i < properties->count; i++)
    if (!config_find(&TABLE, properties->items[i].key) &&
        !credentials_know(properties->items[i].key))
      return error_set(error, ERR_INVALID_CONFIG, "Mirrors have no config '%s'.",
                       secret_hide_stray_key(properties->items[i].key));
  if (!config->bootstrap_servers)
    return error_set(error, ERR_INVALID_CONFIG,
                     "A mirror needs " BOOTSTRAP_SERVERS_KEY ", the address of its source.");
  return cluster_client_check_bootstrap(config->bootstrap_servers, error);
}

error_code mirror_config_load(struct mirror_config *config, const struct properties *properties,
                              struct error *error) {
  *config = (struct mirror_config){0};
  if (config_load(&TABLE, properties, config, error) || check_keys(config, properties, error))
    return ERR_INVALID_CONFIG;
  config->credentials = credentials_load(properties, error);
  if (!config->credentials)
    return ERR_INVALID_CONFIG;
  bool failed =
      pattern_list_add(&config->topics.include, config->topics_include, error) ||
      pattern_list_add(&config->topics.exclude, config->topics_exclude, error) ||
      pattern_list_add(&config->groups.include, config->groups_include, error) ||
      pattern_list_add(&config->groups.exclude, config->groups_exclude, error) ||
      pattern_list_add(&config->local_topic_configs, config->topic_configs_exclude, error);
  return failed ? ERR_INVALID_REGULAR_EXPRESSION : ERR_NONE;
}

void mirror_config_free(struct mirror_config *config) {
  config_free(&TABLE, config);
  credentials_release(config->credentials);
  config->credentials = NULL;
  name_filter_free(&config->topics);
  name_filter_free(&config->groups);
  pattern_list_free(&config->local_topic_configs);
}
