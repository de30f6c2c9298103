#include "sim/world/cluster_security.h"

#include "broker/base/broker_config.h"
#include "broker/security/authorizer.h"

#define MAP_KEY "listener.security.protocol.map"
#define PLAIN_MAP "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"

static void set_default(struct properties *properties, const char *key, const char *value) {
  if (!properties_get(properties, key))
    properties_set(properties, key, value);
}

static void extend(struct properties *properties, const char *key, const char *prefix,
                   const char *item) {
  char *text = text_format("%s%s%s", properties_get(properties, key), prefix, item);
  properties_set(properties, key, text);
  free(text);
}

static void add_super_user(struct properties *properties, const struct credentials *credentials) {
  extend(properties, "super.users",
         ";User:", credentials && credentials->user ? credentials->user : "ANONYMOUS");
}

void cluster_security_add(struct properties *properties) {
  set_default(properties, MAP_KEY, PLAIN_MAP);
  extend(properties, MAP_KEY, ",", SIM_USERS_LISTENER ":SASL_PLAINTEXT");
  set_default(properties, "listener.name.users.sasl.enabled.mechanisms", "SCRAM-SHA-256");
  if (!properties_get(properties, "authorizer.class.name"))
    set_default(properties, "allow.everyone.if.no.acl.found", "true");
  set_default(properties, "authorizer.class.name", STANDARD_AUTHORIZER);
}

static void copy_listener_settings(struct properties *properties) {
  static const char PREFIX[] = "listener.name.plaintext.";
  struct properties copies = {0};
  for (size_t i = 0; i < properties->count; i++) {
    const char *key = properties->items[i].key;
    if (strncmp(key, PREFIX, strlen(PREFIX)) != 0)
      continue;
    char *copy = text_format("listener.name.clients.%s", key + strlen(PREFIX));
    properties_set(&copies, copy, properties->items[i].value);
    free(copy);
  }
  properties_set_all(properties, &copies);
  properties_free(&copies);
}

void cluster_security_add_old_clients(struct properties *properties) {
  set_default(properties, MAP_KEY, PLAIN_MAP);
  struct text_list entries = text_split(properties_get(properties, MAP_KEY), ',');
  const char *protocol = ":PLAINTEXT";
  for (size_t i = 0; i < entries.count; i++)
    if (strncmp(entries.items[i], "PLAINTEXT:", strlen("PLAINTEXT:")) == 0)
      protocol = strchr(entries.items[i], ':');
  extend(properties, MAP_KEY, "," SIM_OLD_CLIENTS_LISTENER, protocol);
  text_list_free(&entries);
  copy_listener_settings(properties);
}

void cluster_security_trust(struct properties *properties, const struct properties *of_broker) {
  set_default(properties, "super.users", "");
  struct broker_config config;
  if (broker_config_load(&config, of_broker, NULL) == ERR_NONE) {
    add_super_user(properties, config.inter_broker_credentials);
    add_super_user(properties, config.controller_credentials);
  }
  broker_config_free(&config);
}
