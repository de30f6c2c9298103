#include "broker/sasl/scram.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdio.h>

#include "broker/base/assert.h"

static const EVP_MD *digest_of(enum sasl_mechanism mechanism) {
  return mechanism == SASL_SCRAM_SHA_512 ? EVP_sha512() : EVP_sha256();
}

static struct scram_key empty_key(enum sasl_mechanism mechanism) {
  return (struct scram_key){.size = (size_t)EVP_MD_get_size(digest_of(mechanism))};
}

struct scram_key scram_salt_password(enum sasl_mechanism mechanism, const char *password,
                                     struct bytes salt, int32_t iterations) {
  struct scram_key key = empty_key(mechanism);
  int succeeded = PKCS5_PBKDF2_HMAC(password, -1, salt.data, (int)salt.size, iterations,
                                    digest_of(mechanism), (int)key.size, key.bytes);
  ASSERT(succeeded);
  return key;
}

struct scram_key scram_hash(enum sasl_mechanism mechanism, struct bytes input) {
  struct scram_key key = empty_key(mechanism);
  int succeeded = EVP_Digest(input.data, input.size, key.bytes, NULL, digest_of(mechanism), NULL);
  ASSERT(succeeded);
  return key;
}

struct scram_key scram_sign(enum sasl_mechanism mechanism, struct bytes key, struct bytes input) {
  struct scram_key signature = empty_key(mechanism);
  const void *key_data = key.size > 0 ? (const void *)key.data : "";
  bool succeeded = HMAC(digest_of(mechanism), key_data, (int)key.size, input.data, input.size,
                        signature.bytes, NULL);
  ASSERT(succeeded);
  return signature;
}

struct scram_keys scram_keys_of(enum sasl_mechanism mechanism, struct bytes salted_password) {
  struct scram_keys keys;
  keys.client = scram_sign(mechanism, salted_password, bytes_of_text("Client Key"));
  keys.stored = scram_hash(mechanism, scram_key_bytes(&keys.client));
  keys.server = scram_sign(mechanism, salted_password, bytes_of_text("Server Key"));
  return keys;
}

void scram_mask(struct scram_key *key, const uint8_t *mask) {
  for (size_t i = 0; i < key->size; i++)
    key->bytes[i] ^= mask[i];
}

bool secrets_equal(struct bytes a, struct bytes b) {
  struct scram_key left = scram_hash(SASL_SCRAM_SHA_256, a);
  struct scram_key right = scram_hash(SASL_SCRAM_SHA_256, b);
  return CRYPTO_memcmp(left.bytes, right.bytes, left.size) == 0;
}

struct scram_nonce scram_nonce_new(struct env *env) {
  struct scram_nonce nonce;
  uint64_t first = env_random(env);
  uint64_t second = env_random(env);
  (void)snprintf(nonce.text, sizeof nonce.text, "%016" PRIx64 "%016" PRIx64, first, second);
  return nonce;
}
