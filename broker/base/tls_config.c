#include "broker/base/tls_config.h"

#include <strings.h>

#include "broker/base/text.h"

#define TLS_KEY(...) CONFIG_KEY(struct tls_config, __VA_ARGS__)
static const struct config_key KEYS[] = {TLS_CONFIG(TLS_KEY)};
const struct config_table tls_config_table = {KEYS, COUNT_OF(KEYS)};

static error_code check_choice(const char *key, const char *value, const char *choices,
                               struct error *error) {
  if (text_list_has(choices, value))
    return ERR_NONE;
  return error_set(error, ERR_INVALID_CONFIG, "%s must be one of %s, not '%s'", key, choices,
                   value);
}

static error_code check_values(const struct tls_config *config, struct error *error) {
  if (!config->allows_tls_1_2 && !config->allows_tls_1_3)
    return error_set(error, ERR_INVALID_CONFIG,
                     "ssl.enabled.protocols must have TLSv1.2 or TLSv1.3");
  if (!config->keystore_key != !config->keystore_chain ||
      (config->keystore_key && config->keystore_location))
    return error_set(error, ERR_INVALID_CONFIG,
                     "give either ssl.keystore.location, or both ssl.keystore.key and "
                     "ssl.keystore.certificate.chain");
  if (config->truststore_certificates && config->truststore_location)
    return error_set(error, ERR_INVALID_CONFIG,
                     "give either ssl.truststore.location or ssl.truststore.certificates");
  bool failed =
      check_choice("ssl.keystore.type", config->keystore_type, "PEM, PKCS12, JKS", error) ||
      check_choice("ssl.truststore.type", config->truststore_type, "PEM, PKCS12, JKS", error) ||
      check_choice("ssl.client.auth", config->client_auth, "none, requested, required", error) ||
      (config->checks_host_name && check_choice("ssl.endpoint.identification.algorithm",
                                                config->endpoint_identification, "https", error));
  return failed ? ERR_INVALID_CONFIG : ERR_NONE;
}

error_code tls_config_load(struct tls_config *config, const struct properties *properties,
                           bool is_server, struct error *error) {
  *config = (struct tls_config){.is_server = is_server};
  if (config_load(&tls_config_table, properties, config, error))
    return ERR_INVALID_CONFIG;
  config->checks_host_name = *config->endpoint_identification != '\0';
  config->asks_for_certificate = strcasecmp(config->client_auth, "none") != 0;
  config->needs_certificate = strcasecmp(config->client_auth, "required") == 0;
  config->allows_tls_1_2 = text_list_has(config->tls_protocols, "TLSv1.2");
  config->allows_tls_1_3 = text_list_has(config->tls_protocols, "TLSv1.3");
  return check_values(config, error);
}

void tls_config_free(struct tls_config *config) {
  config_free(&tls_config_table, config);
}
