/* SCRAM's arithmetic (RFC 5802), on OpenSSL's libcrypto. Like Kafka, it takes a password's UTF-8 as
 * it is, without SASLprep. */
#pragma once

#include "broker/base/credentials.h"
#include "broker/base/env.h"

struct scram_key {
  uint8_t bytes[MAX_DIGEST_BYTES];
  size_t size;
};

static inline struct bytes scram_key_bytes(const struct scram_key *key) {
  return (struct bytes){key->bytes, key->size};
}

/* All that a server knows of a password. */
struct scram_verifier {
  int32_t iterations;
  struct bytes salt;
  struct bytes stored_key;
  struct bytes server_key;
};

struct scram_keys {
  struct scram_key client;
  struct scram_key stored;
  struct scram_key server;
};

/* The slow step. */
struct scram_key scram_salt_password(enum sasl_mechanism mechanism, const char *password,
                                     struct bytes salt, int32_t iterations);
struct scram_keys scram_keys_of(enum sasl_mechanism mechanism, struct bytes salted_password);

struct scram_key scram_hash(enum sasl_mechanism mechanism, struct bytes input);
struct scram_key scram_sign(enum sasl_mechanism mechanism, struct bytes key, struct bytes input);

/* `mask` is as long as the key. */
void scram_mask(struct scram_key *key, const uint8_t *mask);

/* Its time tells neither where the two differ, nor whether their sizes do. */
bool secrets_equal(struct bytes a, struct bytes b);

/* Printable, and fit for a salt too. */
struct scram_nonce {
  char text[33];
};

struct scram_nonce scram_nonce_new(struct env *env);
