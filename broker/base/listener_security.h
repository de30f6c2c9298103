/* How a listener protects its connections, and how nodes log in to it. Each of these keys may also
 * be given for one listener, after `listener.name.NAME.`, and those of SASL for one of its
 * mechanisms, after `listener.name.NAME.MECHANISM.`. */
#pragma once

#include "broker/base/credentials.h"
#include "broker/base/principal_rules.h"

/* clang-format off */
#define LISTENER_SECURITY_CONFIG(X) \
  X(TEXT, sasl_mechanisms_text, "sasl.enabled.mechanisms", "GSSAPI", 0) \
  X(TEXT, jaas_text, "sasl.jaas.config", NULL, 0) \
  X(I64, max_reauth_ms, "connections.max.reauth.ms", "0", 0) \
  X(TEXT, principal_rules_text, "ssl.principal.mapping.rules", "DEFAULT", 0)
/* clang-format on */

/* A zeroed one is PLAINTEXT. */
struct listener_security {
  enum security_protocol protocol;
  bool has_mechanism[SASL_MECHANISM_COUNT];
  int64_t session_lifetime_ms[SASL_MECHANISM_COUNT]; /* 0 for no limit (KIP-368) */
  struct properties plain_options;                   /* with user_NAME for each password */
  struct tls_config tls;
  struct principal_rules principal_rules;
};

struct named_listener {
  const char *name;
  enum security_protocol protocol;
};

/* Call listener_security_free() afterwards, even after an error. */
error_code listener_security_load(struct listener_security *security,
                                  struct named_listener listener,
                                  const struct properties *properties, struct error *error);
void listener_security_free(struct listener_security *security);

/* What this node connects with to the listeners of that name. A NULL mechanism means the first
 * that is enabled there. Returns NULL with `error` set if the settings are wrong. */
struct credentials *listener_credentials_load(struct named_listener listener, const char *mechanism,
                                              const struct properties *properties,
                                              struct error *error);

/* Whether it is one of these keys, or of TLS_CONFIG, with a listener's prefix. */
bool listener_security_knows(const char *key);
