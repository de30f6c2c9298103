#include "broker/host/tls_contexts.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include "broker/base/containers.h"
#include "broker/host/key_stores.h"

enum { MAX_CONTEXTS = 64 };

struct tls_context {
  struct buffer settings; /* the key */
  char *stamp;            /* of its files, when they were last looked at */
  SSL_CTX *context;
  UT_hash_handle hh;
};

/* Java names suites as IANA does. OpenSSL has those names only for TLS 1.3, in a list apart. */
static error_code choose_suites(SSL_CTX *context, const struct tls_config *config,
                                struct error *error) {
  struct text_list names = text_split(config->cipher_suites, ',');
  struct buffer older = {0}, newer = {0};
  error_code code = ERR_NONE;
  for (size_t i = 0; i < names.count; i++) {
    const char *name = OPENSSL_cipher_name(names.items[i]);
    struct buffer *list = text_starts_with(name, "TLS_") ? &newer : &older;
    buffer_printf(list, "%s%s", list->size > 0 ? ":" : "", name);
    if (text_equal(name, "(NONE)"))
      code = error_set(error, ERR_INVALID_CONFIG, "ssl.cipher.suites: %s is not known",
                       names.items[i]);
  }
  if (names.count > 0 && older.size == 0)
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  if (names.count > 0 && newer.size == 0)
    SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
  if (!code && ((older.size > 0 && !SSL_CTX_set_cipher_list(context, buffer_text(&older))) ||
                (newer.size > 0 && !SSL_CTX_set_ciphersuites(context, buffer_text(&newer)))))
    code = error_set(error, ERR_INVALID_CONFIG, "ssl.cipher.suites: %s", openssl_reason());
  buffer_free(&older);
  buffer_free(&newer);
  text_list_free(&names);
  return code;
}

static int verify_mode(const struct tls_config *config) {
  if (config->is_server && !config->asks_for_certificate)
    return SSL_VERIFY_NONE;
  return SSL_VERIFY_PEER | (config->needs_certificate ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0);
}

static SSL_CTX *make_context(const struct tls_config *config, struct error *error) {
  ERR_clear_error();
  SSL_CTX *context = SSL_CTX_new(config->is_server ? TLS_server_method() : TLS_client_method());
  if (!context) {
    error_set(error, ERR_INVALID_CONFIG, "TLS cannot be set up: %s", openssl_reason());
    return NULL;
  }
  SSL_CTX_set_min_proto_version(context, config->allows_tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, config->allows_tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  /* Kafka's frames carry their sizes, so a stream that is cut short cannot pass for a whole one. */
  SSL_CTX_set_options(context,
                      SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  /* No session is resumed, so each connection's certificate is checked afresh. */
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_verify(context, verify_mode(config), NULL);
  /* As in Java, any certificate in the trust store is trusted, be it a root or not. */
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  if (!choose_suites(context, config, error) && !key_stores_load(context, config, error))
    return context;
  SSL_CTX_free(context);
  return NULL;
}

static struct buffer settings_of(const struct tls_config *config) {
  struct buffer settings = {0};
  buffer_put_i8(&settings, (int8_t)config->is_server);
#define PUT_SETTING(type, field, ...)                                                              \
  buffer_printf(&settings, "%d%s%c", config->field != NULL, config->field ? config->field : "", 0);
  TLS_CONFIG(PUT_SETTING)
  return settings;
}

static char *stamp_of(const struct tls_config *config) {
  const char *paths[] = {config->keystore_location, config->truststore_location};
  struct buffer stamp = {0};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    struct stat status;
    if (paths[i] && stat(paths[i], &status) == 0)
      buffer_printf(&stamp, "%ju %jd %jd.%ld ", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                    (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }
  return buffer_text(&stamp);
}

static void free_entry(struct tls_context *entry) {
  SSL_CTX_free(entry->context);
  buffer_free(&entry->settings);
  free(entry->stamp);
  free(entry);
}

/* Leaves it out of the map. */
static struct tls_context *take_entry(struct tls_contexts *contexts,
                                      const struct tls_config *config) {
  struct buffer settings = settings_of(config);
  struct tls_context *entry;
  HASH_FIND(hh, contexts->all, settings.data, settings.size, entry);
  if (entry) {
    HASH_DEL(contexts->all, entry);
    buffer_free(&settings);
    return entry;
  }
  entry = NEW(struct tls_context);
  entry->settings = settings;
  return entry;
}

static void refresh(struct tls_context *entry, struct env *env, const struct tls_config *config,
                    struct error *error) {
  char *stamp = stamp_of(config);
  bool is_current = text_equal(stamp, entry->stamp);
  free(entry->stamp);
  entry->stamp = stamp;
  if (is_current)
    return;
  SSL_CTX *context = make_context(config, error);
  if (context) {
    SSL_CTX_free(entry->context);
    entry->context = context;
  } else if (entry->context) {
    env_warn(env, "a TLS store has changed, but its earlier contents stay in use: %s",
             error->message);
  }
}

SSL_CTX *tls_contexts_get(struct tls_contexts *contexts, struct env *env,
                          const struct tls_config *config, struct error *error) {
  struct tls_context *entry = take_entry(contexts, config);
  refresh(entry, env, config, error);
  if (!entry->context) {
    free_entry(entry);
    return NULL;
  }
  if (HASH_COUNT(contexts->all) == MAX_CONTEXTS) {
    struct tls_context *least_recent = contexts->all;
    HASH_DEL(contexts->all, least_recent);
    free_entry(least_recent);
  }
  HASH_ADD_KEYPTR(hh, contexts->all, entry->settings.data, entry->settings.size, entry);
  return entry->context;
}

void tls_contexts_free(struct tls_contexts *contexts) {
  HASH_RELEASE(struct tls_context, contexts->all, free_entry);
}
