/* Who is at the other end of an accepted connection, and how far it is with proving that. */
#pragma once

#include "broker/base/broker_config.h"
#include "broker/sasl/sasl_server.h"
#include "broker/wire/codec.h"

enum login_state {
  LOGIN_AWAITS_CERTIFICATE, /* TLS alone: it is looked at when the first request has come */
  LOGIN_AWAITS_HANDSHAKE,
  LOGIN_AWAITS_TOKEN,
  LOGIN_AWAITS_RAW_TOKEN, /* after SaslHandshake 0, tokens are frames with no header */
  LOGIN_DONE,
  LOGIN_FAILED,
};

struct login {
  struct env *env;
  const struct broker_config *config;
  const struct listener_config *listener;
  struct scram_directory *directory; /* may be NULL */
  const char *peer_host;
  /* The rest starts zeroed. */
  enum login_state state;
  char *principal; /* NULL while it is anonymous */
  struct sasl_server exchange;
  struct scram_nonce nonce;
  enum sasl_mechanism mechanism;
  int64_t lifetime_ms; /* 0 if it never has to be renewed */
  int64_t done_ms;     /* until the first login is done, when the connection came */
  bool was_renewed;
  struct env_timer refusal_timer;
};

/* Also starts TLS on the socket, if the listener has it. */
void login_begin(struct login *login, struct env_socket *socket);
void login_free(struct login *login);

/* Whether a request of this API may be read now. If not, the reason has been reported, and the
 * connection must be closed. */
bool login_admits(struct login *login, struct env_socket *socket, const struct wire_api *api);

/* Whether SASL's exchange is yet to be finished. */
static inline bool login_is_in_sasl(const struct login *login) {
  return login->state != LOGIN_DONE && login->state != LOGIN_AWAITS_CERTIFICATE;
}

/* Whether a SaslHandshake is in place: the first, or one that renews the login (KIP-368). */
bool login_takes_handshake(const struct login *login);

/* These set LOGIN_FAILED and report it when they fail. An answer lasts until the next call. */
error_code login_choose_mechanism(struct login *login, const char *name, bool has_raw_tokens);
error_code login_take_token(struct login *login, struct bytes token, struct bytes *answer,
                            struct error *error);
