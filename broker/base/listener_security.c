#include "broker/base/listener_security.h"

#include <ctype.h>
#include <strings.h>

#include "broker/base/jaas.h"
#include "broker/base/text.h"

#define PREFIX "listener.name."

struct settings {
  LISTENER_SECURITY_CONFIG(CONFIG_FIELD)
};

#define SETTINGS_KEY(...) CONFIG_KEY(struct settings, __VA_ARGS__)
static const struct config_key KEYS[] = {LISTENER_SECURITY_CONFIG(SETTINGS_KEY)};
static const struct config_table TABLE = {KEYS, COUNT_OF(KEYS)};

/* `mechanism` may be NULL. */
static char *prefixed_key(const char *listener, const char *mechanism, const char *key) {
  char *text = mechanism ? text_format(PREFIX "%s.%s.%s", listener, mechanism, key)
                         : text_format(PREFIX "%s.%s", listener, key);
  for (char *c = text; *c; c++)
    *c = (char)tolower((uint8_t)*c);
  return text;
}

/* Sets each key that `all` has under the prefix. */
static void lift(struct properties *view, const struct properties *all, const char *listener,
                 const char *mechanism) {
  char *prefix = prefixed_key(listener, mechanism, "");
  for (size_t i = 0; i < all->count; i++)
    if (strncasecmp(all->items[i].key, prefix, strlen(prefix)) == 0)
      properties_set(view, all->items[i].key + strlen(prefix), all->items[i].value);
  free(prefix);
}

static struct properties view_of(const struct properties *all, struct named_listener listener) {
  struct properties view = {0};
  properties_set_all(&view, all);
  /* A listener that has SASL asks for certificates only if it is told to by name (KIP-684). */
  if (protocol_has_sasl(listener.protocol))
    properties_set(&view, "ssl.client.auth", NULL);
  lift(&view, all, listener.name, NULL);
  return view;
}

static error_code load_mechanism(struct listener_security *security, struct named_listener listener,
                                 const char *name, const struct properties *all,
                                 struct error *error) {
  enum sasl_mechanism mechanism;
  if (sasl_mechanism_parse("sasl.enabled.mechanisms", name, &mechanism, error))
    return ERR_INVALID_CONFIG;
  struct properties view = view_of(all, listener);
  lift(&view, all, listener.name, name);
  struct settings settings = {0};
  char *key = prefixed_key(listener.name, name, "sasl.jaas.config");
  error_code code = config_load(&TABLE, &view, &settings, error);
  if (!code && mechanism == SASL_PLAIN)
    code = jaas_parse(key, settings.jaas_text, sasl_login_module(mechanism),
                      &security->plain_options, error);
  security->has_mechanism[mechanism] = true;
  security->session_lifetime_ms[mechanism] = min_i64(settings.max_reauth_ms, INT64_MAX / 4);
  free(key);
  config_free(&TABLE, &settings);
  properties_free(&view);
  return code;
}

static error_code load_mechanisms(struct listener_security *security,
                                  struct named_listener listener, const char *text,
                                  const struct properties *all, struct error *error) {
  struct text_list names = text_split(text, ',');
  error_code code = ERR_NONE;
  if (names.count == 0)
    code = error_set(error, ERR_INVALID_CONFIG, "sasl.enabled.mechanisms is empty");
  for (size_t i = 0; i < names.count && !code; i++)
    code = load_mechanism(security, listener, names.items[i], all, error);
  text_list_free(&names);
  return code;
}

error_code listener_security_load(struct listener_security *security,
                                  struct named_listener listener,
                                  const struct properties *properties, struct error *error) {
  *security = (struct listener_security){.protocol = listener.protocol};
  if (listener.protocol == PROTOCOL_PLAINTEXT)
    return ERR_NONE;
  struct properties view = view_of(properties, listener);
  struct settings settings = {0};
  struct error cause;
  bool failed =
      config_load(&TABLE, &view, &settings, &cause) ||
      principal_rules_parse(&security->principal_rules, settings.principal_rules_text, &cause) ||
      (protocol_has_tls(listener.protocol) &&
       tls_config_load(&security->tls, &view, true, &cause)) ||
      (protocol_has_sasl(listener.protocol) &&
       load_mechanisms(security, listener, settings.sasl_mechanisms_text, properties, &cause));
  config_free(&TABLE, &settings);
  properties_free(&view);
  if (!failed)
    return ERR_NONE;
  return error_set(error, ERR_INVALID_CONFIG, "listener %s: %s", listener.name, cause.message);
}

void listener_security_free(struct listener_security *security) {
  properties_free(&security->plain_options);
  tls_config_free(&security->tls);
  principal_rules_free(&security->principal_rules);
}

struct credentials *listener_credentials_load(struct named_listener listener, const char *mechanism,
                                              const struct properties *properties,
                                              struct error *error) {
  struct properties view = view_of(properties, listener);
  const char *enabled_text = properties_get(&view, "sasl.enabled.mechanisms");
  struct text_list enabled = text_split(enabled_text, ',');
  if (!mechanism && enabled.count > 0)
    mechanism = enabled.items[0];
  lift(&view, properties, listener.name, mechanism);
  properties_set(&view, "security.protocol", security_protocol_name(listener.protocol));
  properties_set(&view, "sasl.mechanism", mechanism);
  struct error cause;
  struct credentials *credentials = credentials_load(&view, &cause);
  if (!credentials)
    error_set(error, ERR_INVALID_CONFIG, "this node cannot log in to listener %s: %s",
              listener.name, cause.message);
  text_list_free(&enabled);
  properties_free(&view);
  return credentials;
}

bool listener_security_knows(const char *key) {
  if (!text_starts_with(key, PREFIX))
    return false;
  for (const char *dot = strchr(key + strlen(PREFIX), '.'); dot; dot = strchr(dot + 1, '.'))
    if (config_find(&TABLE, dot + 1) || config_find(&tls_config_table, dot + 1))
      return true;
  return false;
}
