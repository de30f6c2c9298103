#include "broker/base/credentials.h"

#include <strings.h>

#include "broker/base/jaas.h"
#include "broker/base/text.h"

static const char *const PROTOCOLS[] = {"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"};
static const char *const MECHANISMS[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"};

/* clang-format off */
#define CLIENT_CONFIG(X) \
  X(TEXT, protocol, "security.protocol", "PLAINTEXT", 0) \
  X(TEXT, mechanism, "sasl.mechanism", "GSSAPI", 0) \
  X(TEXT, jaas, "sasl.jaas.config", NULL, 0)
/* clang-format on */

struct client_config {
  CLIENT_CONFIG(CONFIG_FIELD)
};

#define CLIENT_KEY(...) CONFIG_KEY(struct client_config, __VA_ARGS__)
static const struct config_key KEYS[] = {CLIENT_CONFIG(CLIENT_KEY)};
static const struct config_table TABLE = {KEYS, COUNT_OF(KEYS)};

error_code security_protocol_parse(const char *key, const char *name,
                                   enum security_protocol *protocol, struct error *error) {
  for (size_t i = 0; i < COUNT_OF(PROTOCOLS); i++)
    if (strcasecmp(name, PROTOCOLS[i]) == 0) {
      *protocol = (enum security_protocol)i;
      return ERR_NONE;
    }
  return error_set(error, ERR_INVALID_CONFIG,
                   "%s takes PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, not '%s'", key, name);
}

error_code sasl_mechanism_parse(const char *key, const char *name, enum sasl_mechanism *mechanism,
                                struct error *error) {
  for (size_t i = 0; i < COUNT_OF(MECHANISMS); i++)
    if (strcmp(name, MECHANISMS[i]) == 0) {
      *mechanism = (enum sasl_mechanism)i;
      return ERR_NONE;
    }
  return error_set(error, ERR_INVALID_CONFIG,
                   "%s takes PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, not '%s'", key, name);
}

const char *security_protocol_name(enum security_protocol protocol) {
  return PROTOCOLS[protocol];
}

const char *sasl_mechanism_name(enum sasl_mechanism mechanism) {
  return MECHANISMS[mechanism];
}

const char *sasl_login_module(enum sasl_mechanism mechanism) {
  return mechanism == SASL_PLAIN ? "PlainLoginModule" : "ScramLoginModule";
}

static error_code load_login(struct credentials *credentials, const struct client_config *config,
                             struct error *error) {
  struct properties options = {0};
  bool failed =
      sasl_mechanism_parse("sasl.mechanism", config->mechanism, &credentials->mechanism, error) ||
      jaas_parse("sasl.jaas.config", config->jaas, sasl_login_module(credentials->mechanism),
                 &options, error);
  credentials->user = text_copy(properties_get(&options, "username"));
  credentials->password = text_copy(properties_get(&options, "password"));
  properties_free(&options);
  if (!failed && (!credentials->user || !credentials->password))
    return error_set(error, ERR_INVALID_CONFIG, "sasl.jaas.config needs a username and a password");
  return failed ? ERR_INVALID_CONFIG : ERR_NONE;
}

struct credentials *credentials_load(const struct properties *properties, struct error *error) {
  struct credentials *credentials = credentials_retain(NEW(struct credentials));
  struct client_config config = {0};
  bool failed =
      config_load(&TABLE, properties, &config, error) ||
      security_protocol_parse("security.protocol", config.protocol, &credentials->protocol,
                              error) ||
      (protocol_has_sasl(credentials->protocol) && load_login(credentials, &config, error)) ||
      (protocol_has_tls(credentials->protocol) &&
       tls_config_load(&credentials->tls, properties, false, error));
  config_free(&TABLE, &config);
  if (!failed)
    return credentials;
  credentials_release(credentials);
  return NULL;
}

bool credentials_know(const char *key) {
  return config_find(&TABLE, key) || config_find(&tls_config_table, key);
}

struct credentials *credentials_of_user(enum sasl_mechanism mechanism, const char *user,
                                        const char *password) {
  struct credentials *credentials = credentials_retain(NEW(struct credentials));
  credentials->protocol = PROTOCOL_SASL_PLAINTEXT;
  credentials->mechanism = mechanism;
  credentials->user = text_copy(user);
  credentials->password = text_copy(password);
  return credentials;
}

struct credentials *credentials_retain(struct credentials *credentials) {
  if (credentials)
    credentials->reference_count++;
  return credentials;
}

void credentials_release(struct credentials *credentials) {
  if (!credentials || --credentials->reference_count > 0)
    return;
  free(credentials->user);
  free(credentials->password);
  tls_config_free(&credentials->tls);
  free(credentials);
}

void credentials_update(struct credentials *credentials, struct credentials *newer) {
  struct credentials older = *credentials;
  *credentials = *newer;
  credentials->reference_count = older.reference_count;
  *newer = older;
  newer->reference_count = 1;
  credentials_release(newer);
}
