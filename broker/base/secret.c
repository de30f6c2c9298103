#include "broker/base/secret.h"

#include <strings.h>

#include "broker/base/bytes.h"

static const char *const SECRET_ENDINGS[] = {
    /* Config keys */
    "password",
    "secret",
    "secret.key",
    "jaas.config",
    "ssl.keystore.key",
    "ssl.keystore.certificate.chain",
    "ssl.truststore.certificates",
    "sasl.scram.initial.users",
    /* Message fields. An Envelope's request_data is another request, still encoded. */
    "auth_bytes",
    "salt",
    "stored_key",
    "server_key",
    "request_data",
};

bool is_secret(const char *name) {
  size_t size = name ? strlen(name) : 0;
  for (size_t i = 0; i < COUNT_OF(SECRET_ENDINGS); i++) {
    size_t ending = strlen(SECRET_ENDINGS[i]);
    if (size >= ending && strcasecmp(name + size - ending, SECRET_ENDINGS[i]) == 0)
      return true;
  }
  return false;
}

const char *secret_hide_stray_key(const char *key) {
  return strchr(key, '.') ? key : SECRET_SHOWN_AS;
}
