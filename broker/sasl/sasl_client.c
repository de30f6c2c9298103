#include "broker/sasl/sasl_client.h"

#include "broker/base/initial_users.h"
#include "broker/sasl/attributes.h"

/* No channel binding and no other identity, and the same in base64. */
#define HEADER "n,,"
#define BINDING "biws"

struct bytes sasl_client_begin(struct sasl_client *client, struct credentials *credentials,
                               const char *nonce) {
  sasl_client_free(client);
  struct arena *arena = &client->arena;
  client->credentials = credentials;
  client->mechanism = credentials->mechanism;
  if (client->mechanism == SASL_PLAIN) {
    char *text = arena_format(arena, " %s %s", credentials->user, credentials->password);
    struct bytes token = bytes_of_text(text);
    text[0] = text[1 + strlen(credentials->user)] = '\0';
    return token;
  }
  client->nonce = arena_text(arena, nonce);
  client->first_message =
      arena_format(arena, "n=%s,r=%s", attribute_escape(arena, credentials->user), nonce);
  return bytes_of_text(arena_format(arena, HEADER "%s", client->first_message));
}

static struct scram_keys keys_for(struct credentials *credentials, struct bytes salt,
                                  int32_t iterations) {
  enum sasl_mechanism mechanism = credentials->mechanism;
  struct scram_key digest = scram_hash(mechanism, salt);
  struct salted_password *slot = NULL;
  for (size_t i = 0; i < SALTED_PASSWORD_SLOTS; i++)
    if (credentials->salted[i].iterations == iterations &&
        memcmp(credentials->salted[i].salt_digest, digest.bytes, digest.size) == 0)
      slot = &credentials->salted[i];
  if (!slot) {
    struct scram_key salted =
        scram_salt_password(mechanism, credentials->password, salt, iterations);
    slot = &credentials->salted[credentials->salted_count++ % SALTED_PASSWORD_SLOTS];
    slot->iterations = iterations;
    memcpy(slot->salt_digest, digest.bytes, digest.size);
    memcpy(slot->bytes, salted.bytes, salted.size);
  }
  return scram_keys_of(mechanism, (struct bytes){slot->bytes, digest.size});
}

static const char *prove(struct sasl_client *client, const char *text, struct bytes *token) {
  struct arena *arena = &client->arena;
  const char *cursor = text;
  const char *nonce = attribute_take(arena, &cursor, 'r');
  struct bytes salt = base64_decode(arena, attribute_take(arena, &cursor, 's'));
  const char *count = attribute_take(arena, &cursor, 'i');
  int64_t iterations;
  if (!nonce || !text_starts_with(nonce, client->nonce) || !salt.data || !count ||
      !text_to_i64(count, &iterations))
    return "its SCRAM challenge is malformed";
  if (iterations < SCRAM_MIN_ITERATIONS || iterations > SCRAM_MAX_ITERATIONS)
    return "its SCRAM challenge has too few or too many iterations";
  struct scram_keys keys = keys_for(client->credentials, salt, (int32_t)iterations);
  const char *unproven = arena_format(arena, "c=" BINDING ",r=%s", nonce);
  struct bytes said =
      bytes_of_text(arena_format(arena, "%s,%s,%s", client->first_message, text, unproven));
  struct scram_key proof = scram_sign(client->mechanism, scram_key_bytes(&keys.stored), said);
  scram_mask(&proof, keys.client.bytes);
  client->server_signature = scram_sign(client->mechanism, scram_key_bytes(&keys.server), said);
  *token = bytes_of_text(
      arena_format(arena, "%s,p=%s", unproven, base64_encode(arena, scram_key_bytes(&proof))));
  return NULL;
}

const char *sasl_client_step(struct sasl_client *client, struct bytes answer, struct bytes *token) {
  struct arena *arena = &client->arena;
  if (client->mechanism == SASL_PLAIN) {
    client->is_complete = true;
    return NULL;
  }
  if (!client->credentials->user || client->credentials->mechanism != client->mechanism)
    return "the credentials changed meanwhile";
  const char *text = token_text(arena, answer);
  if (!text)
    return "its SCRAM message is malformed";
  if (client->server_signature.size == 0)
    return prove(client, text, token);
  struct bytes signature = base64_decode(arena, attribute_take(arena, &text, 'v'));
  client->is_complete = secrets_equal(signature, scram_key_bytes(&client->server_signature));
  return client->is_complete ? NULL : "it did not prove that it knows the password";
}

void sasl_client_free(struct sasl_client *client) {
  arena_free(&client->arena);
  *client = (struct sasl_client){0};
}
