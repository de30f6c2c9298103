/* OpenSSL's contexts, one for each distinct set of TLS settings in recent use. */
#pragma once

#include <openssl/types.h>

#include "broker/base/env.h"
#include "broker/base/tls_config.h"

/* A zeroed one is empty. */
struct tls_contexts {
  struct tls_context *all;
};

/* Good until the next call; NULL with `error` set if the settings cannot be used. A store whose
 * file has changed is read again, and if that fails the older contents stay, with a warning. */
SSL_CTX *tls_contexts_get(struct tls_contexts *contexts, struct env *env,
                          const struct tls_config *config, struct error *error);
void tls_contexts_free(struct tls_contexts *contexts);
