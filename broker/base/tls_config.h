/* The settings of one end of a TLS connection, under Kafka's keys. The env puts them to use. */
#pragma once

#include "broker/base/config.h"

/* clang-format off */
#define TLS_CONFIG(X) \
  X(TEXT, keystore_type, "ssl.keystore.type", "JKS", 0) \
  X(TEXT, keystore_location, "ssl.keystore.location", NULL, 0) \
  X(TEXT, keystore_password, "ssl.keystore.password", NULL, 0) \
  X(TEXT, key_password, "ssl.key.password", NULL, 0) \
  X(TEXT, keystore_key, "ssl.keystore.key", NULL, 0) \
  X(TEXT, keystore_chain, "ssl.keystore.certificate.chain", NULL, 0) \
  X(TEXT, truststore_type, "ssl.truststore.type", "JKS", 0) \
  X(TEXT, truststore_location, "ssl.truststore.location", NULL, 0) \
  X(TEXT, truststore_password, "ssl.truststore.password", NULL, 0) \
  X(TEXT, truststore_certificates, "ssl.truststore.certificates", NULL, 0) \
  X(TEXT, endpoint_identification, "ssl.endpoint.identification.algorithm", "https", 0) \
  X(TEXT, client_auth, "ssl.client.auth", "none", 0) \
  X(TEXT, tls_protocols, "ssl.enabled.protocols", "TLSv1.2,TLSv1.3", 0) \
  X(TEXT, cipher_suites, "ssl.cipher.suites", "", 0)
/* clang-format on */

struct tls_config {
  TLS_CONFIG(CONFIG_FIELD)
  /* Worked out from the keys above. */
  bool is_server;
  bool checks_host_name;
  bool asks_for_certificate;
  bool needs_certificate;
  bool allows_tls_1_2;
  bool allows_tls_1_3;
};

extern const struct config_table tls_config_table;

/* Reads no file. Call tls_config_free() afterwards, even after an error. */
error_code tls_config_load(struct tls_config *config, const struct properties *properties,
                           bool is_server, struct error *error);
void tls_config_free(struct tls_config *config);
