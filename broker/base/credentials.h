/* How a client connects and who it says it is. Where credentials are taken, NULL stands for an
 * anonymous client in plain text. They are counted references, shared by all their connections. */
#pragma once

#include "broker/base/tls_config.h"

enum security_protocol {
  PROTOCOL_PLAINTEXT,
  PROTOCOL_SSL,
  PROTOCOL_SASL_PLAINTEXT,
  PROTOCOL_SASL_SSL
};

/* SCRAM's numbers are Kafka's, and are stored. */
enum sasl_mechanism { SASL_PLAIN = 0, SASL_SCRAM_SHA_256 = 1, SASL_SCRAM_SHA_512 = 2 };

enum { SASL_MECHANISM_COUNT = 3, SALTED_PASSWORD_SLOTS = 4, MAX_DIGEST_BYTES = 64 };

static inline bool protocol_has_tls(enum security_protocol protocol) {
  return protocol == PROTOCOL_SSL || protocol == PROTOCOL_SASL_SSL;
}

static inline bool protocol_has_sasl(enum security_protocol protocol) {
  return protocol == PROTOCOL_SASL_PLAINTEXT || protocol == PROTOCOL_SASL_SSL;
}

/* An error names `key`. */
error_code security_protocol_parse(const char *key, const char *name,
                                   enum security_protocol *protocol, struct error *error);
error_code sasl_mechanism_parse(const char *key, const char *name, enum sasl_mechanism *mechanism,
                                struct error *error);

const char *security_protocol_name(enum security_protocol protocol);
const char *sasl_mechanism_name(enum sasl_mechanism mechanism);

/* The end of the class name in its sasl.jaas.config. */
const char *sasl_login_module(enum sasl_mechanism mechanism);

struct salted_password {
  int32_t iterations; /* 0 in an empty slot */
  uint8_t salt_digest[MAX_DIGEST_BYTES];
  uint8_t bytes[MAX_DIGEST_BYTES];
};

struct credentials {
  enum security_protocol protocol;
  enum sasl_mechanism mechanism;
  char *user; /* NULL without SASL */
  char *password;
  struct tls_config tls;
  /* SCRAM's slow step is done once for each salt. */
  struct salted_password salted[SALTED_PASSWORD_SLOTS];
  size_t salted_count;
  size_t reference_count;
};

/* Reads a client's keys: security.protocol, sasl.mechanism, sasl.jaas.config and ssl.*. Returns
 * NULL with `error` set if they are wrong. */
struct credentials *credentials_load(const struct properties *properties, struct error *error);

/* Whether credentials_load() reads the key. */
bool credentials_know(const char *key);

/* SASL without TLS. */
struct credentials *credentials_of_user(enum sasl_mechanism mechanism, const char *user,
                                        const char *password);

/* Each takes NULL. */
struct credentials *credentials_retain(struct credentials *credentials);
void credentials_release(struct credentials *credentials);

/* Makes `credentials` say what `newer` does, for all who hold them, and releases `newer`, which
 * must have no other holder. Connections that are open stay as they are. */
void credentials_update(struct credentials *credentials, struct credentials *newer);
