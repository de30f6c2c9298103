#include "broker/net/login.h"

#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/sasl.h"

/* Kafka's. Without it a client could keep a broker busy with logins. */
enum { MIN_RENEWAL_INTERVAL_MS = 1000 };

void login_begin(struct login *login, struct env_socket *socket) {
  const struct listener_security *security = &login->listener->security;
  login->state = LOGIN_DONE;
  login->done_ms = env_now_ms(login->env);
  if (protocol_has_tls(security->protocol)) {
    env_start_tls(login->env, socket, &security->tls);
    login->state = LOGIN_AWAITS_CERTIFICATE;
  }
  if (protocol_has_sasl(security->protocol))
    login->state = LOGIN_AWAITS_HANDSHAKE;
}

void login_free(struct login *login) {
  env_timer_stop(login->env, &login->refusal_timer);
  sasl_server_free(&login->exchange);
  free(login->principal);
}

static void report(const struct login *login, enum event_type type, const char *reason) {
  env_emit(login->env, &(struct event){.type = type,
                                       .from = login->peer_host,
                                       .to = login->listener->name,
                                       .reason = reason});
}

PRINTF_LIKE(2) static void fail(struct login *login, const char *format, ...) {
  struct buffer reason = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&reason, format, arguments);
  va_end(arguments);
  login->state = LOGIN_FAILED;
  report(login, EVENT_AUTHENTICATION_FAILED, buffer_text(&reason));
  buffer_free(&reason);
}

static void succeed(struct login *login, const char *user) {
  login->was_renewed = login->principal != NULL;
  if (!login->was_renewed)
    login->principal = text_format("User:%s", user);
  else
    ENV_PROBE(login->env, "login-renewed");
  login->state = LOGIN_DONE;
  login->done_ms = env_now_ms(login->env);
  report(login, EVENT_AUTHENTICATED, login->principal);
}

static void take_certificate(struct login *login, struct env_socket *socket) {
  const char *name = env_peer_name(login->env, socket);
  char *user =
      name ? principal_rules_apply(&login->listener->security.principal_rules, name) : NULL;
  if (!name)
    login->state = LOGIN_DONE;
  else if (!user)
    fail(login, "none of ssl.principal.mapping.rules applies to %s", name);
  else
    succeed(login, user);
  free(user);
}

static int64_t age_ms(const struct login *login) {
  return env_now_ms(login->env) - login->done_ms;
}

bool login_takes_handshake(const struct login *login) {
  return login->state == LOGIN_AWAITS_HANDSHAKE ||
         (login->state == LOGIN_DONE && login->lifetime_ms > 0 &&
          (!login->was_renewed || age_ms(login) >= MIN_RENEWAL_INTERVAL_MS));
}

static bool is_expected(const struct login *login, const struct wire_api *api) {
  if (login->state == LOGIN_AWAITS_HANDSHAKE)
    return api == &api_versions_api || api == &sasl_handshake_api;
  return login->state == LOGIN_AWAITS_TOKEN && api == &sasl_authenticate_api;
}

bool login_admits(struct login *login, struct env_socket *socket, const struct wire_api *api) {
  if (login->state == LOGIN_AWAITS_CERTIFICATE)
    take_certificate(login, socket);
  if (login->state == LOGIN_FAILED)
    return false;
  if (login->state != LOGIN_DONE && !is_expected(login, api)) {
    fail(login, "an unexpected %s request came before SASL authentication was done", api->name);
  } else if (login->state == LOGIN_DONE && login->lifetime_ms > 0 &&
             age_ms(login) > login->lifetime_ms &&
             !(api == &sasl_handshake_api && login_takes_handshake(login))) {
    ENV_PROBE(login->env, "login-expired");
    fail(login, "the login of %s is older than connections.max.reauth.ms", login->principal);
  }
  return login->state != LOGIN_FAILED;
}

error_code login_choose_mechanism(struct login *login, const char *name, bool has_raw_tokens) {
  const struct listener_security *security = &login->listener->security;
  enum sasl_mechanism mechanism;
  if (sasl_mechanism_parse("", name, &mechanism, NULL) || !security->has_mechanism[mechanism]) {
    fail(login, "the SASL mechanism %.40s is not enabled", name);
    return ERR_UNSUPPORTED_SASL_MECHANISM;
  }
  sasl_server_free(&login->exchange);
  login->nonce = scram_nonce_new(login->env);
  login->exchange = (struct sasl_server){.mechanism = mechanism,
                                         .plain_options = &security->plain_options,
                                         .directory = login->directory,
                                         .nonce = login->nonce.text};
  if (!login->principal)
    login->mechanism = mechanism;
  login->state = has_raw_tokens ? LOGIN_AWAITS_RAW_TOKEN : LOGIN_AWAITS_TOKEN;
  return ERR_NONE;
}

/* The messages are Kafka's. */
static error_code step(struct login *login, struct bytes token, struct bytes *answer,
                       struct error *error) {
  struct sasl_server *exchange = &login->exchange;
  const error_code code = ERR_SASL_AUTHENTICATION_FAILED;
  const char *mechanism = sasl_mechanism_name(exchange->mechanism);
  if (exchange->mechanism != login->mechanism)
    return error_set(error, code,
                     "SASL mechanism '%s' requested by client is not supported for "
                     "re-authentication of mechanism '%s'",
                     mechanism, sasl_mechanism_name(login->mechanism));
  const char *message;
  if (sasl_server_step(exchange, token, answer, &message) != ERR_NONE)
    return message ? error_set(error, code, "%s", message)
                   : error_set(error, code,
                               "Authentication failed during %sauthentication due to invalid "
                               "credentials with SASL mechanism %s",
                               login->principal ? "re-" : "", mechanism);
  const char *user_before = login->principal ? login->principal + strlen("User:") : exchange->user;
  if (exchange->is_complete && !text_equal(user_before, exchange->user))
    return error_set(error, code,
                     "Cannot change principals during re-authentication from User.%s: User.%s",
                     user_before, exchange->user);
  return ERR_NONE;
}

error_code login_take_token(struct login *login, struct bytes token, struct bytes *answer,
                            struct error *error) {
  if (step(login, token, answer, error) != ERR_NONE) {
    const char *user = login->exchange.user;
    fail(login, "%s (user: %.100s)", error->message, user ? user : "not named");
    return error->code;
  }
  if (login->exchange.is_complete) {
    login->lifetime_ms = login->listener->security.session_lifetime_ms[login->mechanism];
    succeed(login, login->exchange.user);
  }
  return ERR_NONE;
}
