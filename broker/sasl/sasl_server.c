#include "broker/sasl/sasl_server.h"

#include "broker/base/assert.h"
#include "broker/sasl/attributes.h"

/* Clients match on Kafka's messages. */
#define FAILED "Authentication failed: "
#define OTHER_IDENTITY FAILED "Client requested an authorization id that is different from username"

/* ---- PLAIN (RFC 4616) ---- */

/* Splits at NULs. Returns how many parts there are, counting no further than one too many. */
static size_t split_plain(struct arena *arena, struct bytes token, const char *parts[3]) {
  for (size_t count = 0; count < 3; count++) {
    const uint8_t *end = token.size > 0 ? memchr(token.data, 0, token.size) : NULL;
    size_t size = end ? (size_t)(end - token.data) : token.size;
    parts[count] = token_text(arena, (struct bytes){token.data, size});
    if (!end)
      return count + 1;
    token = bytes_skip(token, size + 1);
  }
  return 4;
}

/* Returns NULL, or why it failed. */
static const char *check_plain(struct sasl_server *server, struct bytes token) {
  struct arena *arena = &server->arena;
  const char *parts[3];
  size_t count = split_plain(arena, token, parts);
  if (count != 3)
    return arena_format(arena, "Invalid SASL/PLAIN response: expected 3 tokens, got %zu", count);
  const char *identity = parts[0], *user = parts[1], *password = parts[2];
  if (!*user)
    return FAILED "username not specified";
  server->user = user;
  if (!*password)
    return FAILED "password not specified";
  const char *known = properties_get(server->plain_options, arena_format(arena, "user_%s", user));
  if (!secrets_equal(bytes_of_text(known), bytes_of_text(password)))
    return FAILED "Invalid username or password";
  return *identity && !text_equal(identity, user) ? OTHER_IDENTITY : NULL;
}

/* ---- SCRAM (RFC 5802). Each step returns its answer, or NULL. ---- */

static bool find_user(const struct sasl_server *server, struct scram_verifier *verifier) {
  return server->user && server->directory &&
         server->directory->find(server->directory, server->mechanism, server->user, verifier);
}

static const char *answer_first(struct sasl_server *server, const char *text,
                                const char **message) {
  struct arena *arena = &server->arena;
  if (!text_starts_with(text, "n,"))
    return NULL;
  const char *cursor = text + 2;
  const char *identity = attribute_unescape(arena, attribute_take(arena, &cursor, 'a'));
  if (!identity && *cursor++ != ',')
    return NULL;
  const char *bare = cursor;
  server->binding =
      base64_encode(arena, (struct bytes){(const uint8_t *)text, (size_t)(bare - text)});
  server->user = attribute_unescape(arena, attribute_take(arena, &cursor, 'n'));
  server->client_nonce = attribute_take(arena, &cursor, 'r');
  struct scram_verifier verifier;
  /* There are no delegation tokens, and a token's id must not be taken for a user. */
  if (!server->client_nonce || strstr(cursor, "tokenauth=true") || !find_user(server, &verifier))
    return NULL;
  if (identity && !text_equal(identity, server->user)) {
    *message = OTHER_IDENTITY;
    return NULL;
  }
  server->whole_nonce = arena_format(arena, "%s%s", server->client_nonce, server->nonce);
  const char *answer = arena_format(arena, "r=%s,s=%s,i=%d", server->whole_nonce,
                                    base64_encode(arena, verifier.salt), verifier.iterations);
  server->first_messages = arena_format(arena, "%s,%s", bare, answer);
  return answer;
}

/* librdkafka before 2.6.1 puts its own nonce in front once more. */
static bool is_our_nonce(const struct sasl_server *server, const char *nonce) {
  return nonce && (text_equal(nonce, server->whole_nonce) ||
                   (text_starts_with(nonce, server->client_nonce) &&
                    text_equal(nonce + strlen(server->client_nonce), server->whole_nonce)));
}

static const char *answer_final(struct sasl_server *server, const char *text) {
  struct arena *arena = &server->arena;
  const char *cursor = text;
  const char *binding = attribute_take(arena, &cursor, 'c');
  const char *nonce = attribute_take(arena, &cursor, 'r');
  const char *last = strrchr(text, ',');
  struct scram_verifier verifier;
  if (!text_equal(binding, server->binding) || !is_our_nonce(server, nonce) || !last ||
      !text_starts_with(last, ",p=") || !find_user(server, &verifier))
    return NULL;
  struct bytes proof = base64_decode(arena, last + strlen(",p="));
  struct bytes said = bytes_of_text(
      arena_format(arena, "%s,%.*s", server->first_messages, (int)(last - text), text));
  struct scram_key client_key = scram_sign(server->mechanism, verifier.stored_key, said);
  if (proof.size != client_key.size)
    return NULL;
  scram_mask(&client_key, proof.data);
  struct scram_key stored_key = scram_hash(server->mechanism, scram_key_bytes(&client_key));
  if (!secrets_equal(scram_key_bytes(&stored_key), verifier.stored_key))
    return NULL;
  server->is_complete = true;
  struct scram_key signature = scram_sign(server->mechanism, verifier.server_key, said);
  return arena_format(arena, "v=%s", base64_encode(arena, scram_key_bytes(&signature)));
}

error_code sasl_server_step(struct sasl_server *server, struct bytes token, struct bytes *answer,
                            const char **message) {
  ASSERT(!server->is_complete);
  const char *text = NULL;
  *message = NULL;
  if (server->mechanism == SASL_PLAIN) {
    *message = check_plain(server, token);
    server->is_complete = !*message;
    text = server->is_complete ? "" : NULL;
  } else {
    const char *said = token_text(&server->arena, token);
    if (said)
      text =
          server->first_messages ? answer_final(server, said) : answer_first(server, said, message);
  }
  *answer = bytes_of_text(text);
  return text ? ERR_NONE : ERR_SASL_AUTHENTICATION_FAILED;
}

void sasl_server_free(struct sasl_server *server) {
  arena_free(&server->arena);
  *server = (struct sasl_server){0};
}
