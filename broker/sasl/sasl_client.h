/* The client's side of one SASL exchange. A zeroed one is idle. */
#pragma once

#include "broker/base/arena.h"
#include "broker/sasl/scram.h"

struct sasl_client {
  bool is_complete;
  /* The rest is private. */
  struct credentials *credentials;
  enum sasl_mechanism mechanism;
  const char *nonce;
  const char *first_message;
  struct scram_key server_signature; /* empty until the proof is sent */
  struct arena arena;
};

/* Gives the first token. The credentials are borrowed, and tokens last until sasl_client_free(). */
struct bytes sasl_client_begin(struct sasl_client *client, struct credentials *credentials,
                               const char *nonce);

/* Takes the server's answer, and unless that completes the exchange gives the next token. Returns
 * NULL, or why the server is not to be trusted. */
const char *sasl_client_step(struct sasl_client *client, struct bytes answer, struct bytes *token);
void sasl_client_free(struct sasl_client *client);
