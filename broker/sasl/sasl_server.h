/* The server's side of one SASL exchange: tokens in, tokens out. */
#pragma once

#include "broker/base/arena.h"
#include "broker/sasl/scram.h"

/* Where SCRAM's users are found. */
struct scram_directory {
  /* False if the user has no credential for the mechanism. The verifier is borrowed. */
  bool (*find)(struct scram_directory *directory, enum sasl_mechanism mechanism, const char *user,
               struct scram_verifier *verifier);
};

struct sasl_server {
  enum sasl_mechanism mechanism;
  const struct properties *plain_options; /* with user_NAME for each password */
  struct scram_directory *directory;      /* NULL if there are no users */
  const char *nonce;                      /* the server's part, read at the first token */
  /* The rest starts zeroed. */
  const char *user; /* who the client says it is, once it has; proven only when complete */
  bool is_complete;
  const char *binding;
  const char *client_nonce;
  const char *whole_nonce;
  const char *first_messages;
  struct arena arena;
};

/* Takes the client's next token, and gives an answer that lasts until sasl_server_free(). It fails
 * with ERR_SASL_AUTHENTICATION_FAILED, and a message for the client, or none if it is to be told
 * no more than that its credentials are invalid. No token may follow a failure or completion. */
error_code sasl_server_step(struct sasl_server *server, struct bytes token, struct bytes *answer,
                            const char **message);
void sasl_server_free(struct sasl_server *server);
