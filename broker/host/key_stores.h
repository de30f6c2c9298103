/* Keys and certificates from PEM or PKCS12, in a file or in the settings themselves. A file's
 * format is told from its contents, as Java does it. */
#pragma once

#include <openssl/types.h>

#include "broker/base/tls_config.h"

/* Gives the context its own key and chain, if the settings have any, and whom it trusts: the trust
 * store's certificates, or else the system's. */
error_code key_stores_load(SSL_CTX *context, const struct tls_config *config, struct error *error);

/* For the latest call that failed. */
const char *openssl_reason(void);
