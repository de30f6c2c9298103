#include "broker/base/security_config.h"

#include <strings.h>

#include "broker/base/text.h"

#define MAP_KEY "listener.security.protocol.map"

static bool is_secure_by_name(const char *name) {
  enum security_protocol protocol;
  return !security_protocol_parse("", name, &protocol, NULL) && protocol != PROTOCOL_PLAINTEXT;
}

/* As in Kafka, a controller listener is taken to be plain only if nothing else is secured. */
static const char *default_protocol(const struct broker_config *config, const char *name) {
  if (is_secure_by_name(name) || strcasecmp(name, "PLAINTEXT") == 0)
    return name;
  for (size_t i = 0; i < config->listener_count; i++)
    if (is_secure_by_name(config->listeners[i].name))
      return NULL;
  return text_list_has(config->controller_listener_names, name) ? "PLAINTEXT" : NULL;
}

static error_code find_protocol(const struct broker_config *config, struct named_listener *listener,
                                struct error *error) {
  struct text_list entries = text_split(config->protocol_map_text, ',');
  const char *protocol = entries.count > 0 ? NULL : default_protocol(config, listener->name);
  size_t size = strlen(listener->name);
  for (size_t i = 0; i < entries.count; i++)
    if (strncasecmp(entries.items[i], listener->name, size) == 0 && entries.items[i][size] == ':')
      protocol = entries.items[i] + size + 1;
  error_code code =
      protocol ? security_protocol_parse(MAP_KEY, protocol, &listener->protocol, error)
               : error_set(error, ERR_INVALID_CONFIG,
                           "listeners: %s has no security protocol in " MAP_KEY, listener->name);
  text_list_free(&entries);
  return code;
}

static const struct listener_config *first_controller_listener(const struct broker_config *config) {
  for (size_t i = 0; i < config->listener_count; i++)
    if (config->listeners[i].serves_controller)
      return &config->listeners[i];
  return NULL;
}

/* `local` is this node's own listener of that name, or NULL. */
static error_code check_mechanism(const struct credentials *credentials,
                                  const struct listener_config *local, const char *key,
                                  struct error *error) {
  if (!credentials)
    return ERR_INVALID_CONFIG;
  if (!local || !credentials->user || local->security.has_mechanism[credentials->mechanism])
    return ERR_NONE;
  return error_set(error, ERR_INVALID_CONFIG, "%s is %s, which is not enabled on listener %s", key,
                   sasl_mechanism_name(credentials->mechanism), local->name);
}

static error_code load_inter_broker(struct broker_config *config,
                                    const struct properties *properties, struct error *error) {
  const struct listener_config *local = config->inter_broker_listener;
  if (!local)
    return ERR_NONE;
  config->inter_broker_credentials =
      listener_credentials_load((struct named_listener){local->name, local->security.protocol},
                                config->inter_broker_mechanism, properties, error);
  return check_mechanism(config->inter_broker_credentials, local,
                         "sasl.mechanism.inter.broker.protocol", error);
}

static error_code load_controller(struct broker_config *config, const struct properties *properties,
                                  struct error *error) {
  const struct listener_config *local = first_controller_listener(config);
  if (local && local == config->inter_broker_listener) {
    config->controller_credentials = credentials_retain(config->inter_broker_credentials);
    return ERR_NONE;
  }
  struct text_list names = text_split(config->controller_listener_names, ',');
  struct named_listener listener = {.name = names.count > 0 ? names.items[0] : "CONTROLLER"};
  if (local)
    listener.name = local->name;
  if (!find_protocol(config, &listener, error))
    config->controller_credentials =
        listener_credentials_load(listener, config->controller_mechanism, properties, error);
  text_list_free(&names);
  return check_mechanism(config->controller_credentials, local,
                         "sasl.mechanism.controller.protocol", error);
}

error_code security_config_load(struct broker_config *config, const struct properties *properties,
                                struct error *error) {
  for (size_t i = 0; i < config->listener_count; i++) {
    struct named_listener listener = {.name = config->listeners[i].name};
    if (find_protocol(config, &listener, error) ||
        listener_security_load(&config->listeners[i].security, listener, properties, error))
      return ERR_INVALID_CONFIG;
  }
  bool failed = load_inter_broker(config, properties, error) ||
                load_controller(config, properties, error) ||
                initial_users_parse(&config->initial_users, config->initial_users_text, error);
  return failed ? ERR_INVALID_CONFIG : ERR_NONE;
}

void security_config_free(struct broker_config *config) {
  for (size_t i = 0; i < config->listener_count; i++)
    listener_security_free(&config->listeners[i].security);
  credentials_release(config->inter_broker_credentials);
  credentials_release(config->controller_credentials);
  config->inter_broker_credentials = config->controller_credentials = NULL;
  initial_users_free(&config->initial_users);
}
