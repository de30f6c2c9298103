#include "broker/host/key_stores.h"

#include <ctype.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include "broker/base/assert.h"
#include "broker/base/text.h"
#include "broker/host/whole_file.h"

#define DASHES "-----"

enum { PEM_LINE_LENGTH = 64 };

/* Where a store comes from. */
struct source {
  const char *prefix; /* of its keys */
  const char *path;
  const char *texts[2]; /* PEM, in place of a file */
  const char *password;
  const char *key_password;
};

struct store {
  EVP_PKEY *key;
  STACK_OF(X509) * certificates; /* with a key, its own comes first */
};

const char *openssl_reason(void) {
  const char *reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason ? reason : "OpenSSL gives no reason";
}

/* A value in a properties file has spaces, or nothing, where PEM has the ends of lines. */
static void restore_lines(const char *text, struct buffer *pem) {
  size_t column = 0;
  while (text && *text) {
    const char *closer =
        text_starts_with(text, DASHES) ? strstr(text + strlen(DASHES), DASHES) : NULL;
    if (closer) {
      size_t size = (size_t)(closer - text) + strlen(DASHES);
      buffer_printf(pem, "%s%.*s\n", column > 0 ? "\n" : "", (int)size, text);
      text += size;
      column = 0;
    } else if (!isspace((uint8_t)*text++)) {
      buffer_printf(pem, "%s%c", column == PEM_LINE_LENGTH ? "\n" : "", text[-1]);
      column = column % PEM_LINE_LENGTH + 1;
    }
  }
}

/* Reading goes past the blocks of other kinds. OpenSSL would ask the terminal for no password. */
static void parse_pem(struct bytes contents, const char *key_password, struct store *store) {
  BIO *input = BIO_new_mem_buf(contents.data, (int)contents.size);
  ASSERT(input);
  for (X509 *next; (next = PEM_read_bio_X509(input, NULL, NULL, ""));)
    sk_X509_push(store->certificates, next);
  (void)BIO_reset(input);
  store->key = PEM_read_bio_PrivateKey(input, NULL, NULL, key_password ? (char *)key_password : "");
  BIO_free(input);
}

static bool parse_pkcs12(struct bytes contents, const char *password, struct store *store) {
  PKCS12 *archive = d2i_PKCS12(NULL, &contents.data, (long)contents.size);
  X509 *own = NULL;
  bool is_open =
      archive && PKCS12_parse(archive, password, &store->key, &own, &store->certificates);
  if (own)
    sk_X509_unshift(store->certificates, own);
  PKCS12_free(archive);
  return is_open;
}

static bool is_java_store(struct bytes contents) {
  uint32_t magic = contents.size >= 4 ? (uint32_t)load_i32(contents.data) : 0;
  return magic == 0xFEEDFEED || magic == 0xCECECECE;
}

static error_code parse(const struct source *source, struct bytes contents, struct store *store,
                        struct error *error) {
  const char *prefix = source->prefix;
  if (is_java_store(contents))
    return error_set(error, ERR_INVALID_CONFIG,
                     "%s.location is in Java's JKS format. Convert it with: keytool "
                     "-importkeystore -deststoretype PKCS12 -destkeystore NEW.p12 -srckeystore %s",
                     prefix, source->path);
  if (contents.size > 0 && memmem(contents.data, contents.size, DASHES, strlen(DASHES)))
    parse_pem(contents, source->key_password, store);
  else if (source->path && !parse_pkcs12(contents, source->password, store))
    return error_set(error, ERR_INVALID_CONFIG,
                     "%s.location: %s is not PEM, nor PKCS12 that %s.password opens (%s)", prefix,
                     source->path, prefix, openssl_reason());
  if (sk_X509_num(store->certificates) <= 0)
    return error_set(error, ERR_INVALID_CONFIG, "%s: there is no certificate in %s", prefix,
                     source->path ? source->path : "its text");
  return ERR_NONE;
}

static error_code read_store(const struct source *source, struct store *store,
                             struct error *error) {
  /* A mirror's settings can name a store too, and a pipe would stop the loop for good. */
  struct stat status;
  if (source->path && stat(source->path, &status) == 0 && !S_ISREG(status.st_mode))
    return error_set(error, ERR_INVALID_CONFIG, "%s.location: %s is not a regular file",
                     source->prefix, source->path);
  struct buffer contents = {0};
  int cause = source->path ? whole_file_read(source->path, &contents) : 0;
  restore_lines(source->texts[0], &contents);
  restore_lines(source->texts[1], &contents);
  store->certificates = sk_X509_new_null();
  error_code code = cause ? error_set(error, ERR_INVALID_CONFIG, "%s.location: cannot read %s: %s",
                                      source->prefix, source->path, strerror(cause))
                          : parse(source, buffer_bytes(&contents), store, error);
  if (contents.data)
    OPENSSL_cleanse(contents.data, contents.size);
  buffer_free(&contents);
  return code;
}

static error_code use_own(SSL_CTX *context, struct store *store, struct error *error) {
  if (!store->key)
    return error_set(error, ERR_INVALID_CONFIG,
                     "ssl.keystore: there is no private key, or ssl.key.password does not open it");
  X509 *own = sk_X509_shift(store->certificates);
  bool is_used = SSL_CTX_use_cert_and_key(context, own, store->key, store->certificates, 1) == 1;
  X509_free(own);
  if (is_used)
    return ERR_NONE;
  return error_set(error, ERR_INVALID_CONFIG,
                   "ssl.keystore: the key and the first certificate cannot be used: %s",
                   openssl_reason());
}

static error_code use_trusted(SSL_CTX *context, struct store *store, struct error *error) {
  for (int i = 0; i < sk_X509_num(store->certificates); i++)
    if (!X509_STORE_add_cert(SSL_CTX_get_cert_store(context),
                             sk_X509_value(store->certificates, i)))
      return error_set(error, ERR_INVALID_CONFIG, "ssl.truststore: %s", openssl_reason());
  return ERR_NONE;
}

static error_code load(SSL_CTX *context, const struct source *source,
                       error_code (*use)(SSL_CTX *, struct store *, struct error *),
                       struct error *error) {
  struct store store = {0};
  bool failed = read_store(source, &store, error) || use(context, &store, error);
  EVP_PKEY_free(store.key);
  sk_X509_pop_free(store.certificates, X509_free);
  return failed ? ERR_INVALID_CONFIG : ERR_NONE;
}

error_code key_stores_load(SSL_CTX *context, const struct tls_config *config, struct error *error) {
  const struct source own = {"ssl.keystore",
                             config->keystore_location,
                             {config->keystore_chain, config->keystore_key},
                             config->keystore_password,
                             config->key_password};
  const struct source trusted = {"ssl.truststore",
                                 config->truststore_location,
                                 {config->truststore_certificates},
                                 .password = config->truststore_password};
  bool has_own = own.path || own.texts[0];
  if (!has_own && config->is_server)
    return error_set(error, ERR_INVALID_CONFIG,
                     "TLS needs ssl.keystore.location, or ssl.keystore.key and "
                     "ssl.keystore.certificate.chain");
  if (has_own && load(context, &own, use_own, error))
    return ERR_INVALID_CONFIG;
  if (trusted.path || trusted.texts[0])
    return load(context, &trusted, use_trusted, error);
  if (!config->is_server || config->asks_for_certificate)
    (void)SSL_CTX_set_default_verify_paths(context);
  return ERR_NONE;
}
