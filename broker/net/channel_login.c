#include "broker/net/channel_login.h"

#include "broker/wire/messages/sasl.h"

/* As Kafka's clients do, a login is renewed this far into its life. */
enum { MIN_RENEWAL_PERCENT = 85, MAX_RENEWAL_PERCENT = 95 };

static const char *ask(struct channel *channel, const struct wire_api *api, int16_t lowest,
                       const void *request) {
  int16_t version = channel_version(channel, api, lowest, INT16_MAX);
  if (version < 0)
    return "it has no version of SASL's requests that will do";
  channel->negotiation = (struct frame_header){.api = api, .version = version};
  channel_send(channel, &channel->negotiation, request);
  return NULL;
}

static const char *send_token(struct channel *channel, struct bytes token) {
  return ask(channel, &sasl_authenticate_api, 0, &(struct sasl_authenticate_request){token});
}

const char *channel_login_begin(struct channel *channel) {
  channel->state = CHANNEL_AUTHENTICATING;
  const char *mechanism = sasl_mechanism_name(channel->credentials->mechanism);
  return ask(channel, &sasl_handshake_api, 1, &(struct sasl_handshake_request){mechanism});
}

static const char *take_handshake(struct channel *channel,
                                  const struct sasl_handshake_response *response,
                                  struct arena *arena) {
  struct credentials *credentials = channel->credentials;
  if (!credentials->user)
    return "the credentials changed meanwhile";
  if (response->error_code == ERR_NONE)
    return send_token(channel, sasl_client_begin(&channel->sasl, credentials,
                                                 scram_nonce_new(channel->env).text));
  if (response->error_code == ERR_ILLEGAL_SASL_STATE && channel->renewal_ms != INT64_MAX)
    return "it will not renew the login so soon";
  channel->refusal = response->error_code;
  if (response->error_code != ERR_UNSUPPORTED_SASL_MECHANISM)
    return "it does not take a SASL login on this listener";
  const char *cause = arena_format(arena, "it does not take the SASL mechanism %s, only",
                                   sasl_mechanism_name(credentials->mechanism));
  for (int32_t i = 0; i < min_i32(response->mechanisms_count, 8); i++)
    cause = arena_format(arena, "%s %s", cause, response->mechanisms[i]);
  return cause;
}

static void finish(struct channel *channel, int64_t lifetime_ms) {
  sasl_client_free(&channel->sasl);
  channel->state = CHANNEL_READY;
  channel->renewal_ms = INT64_MAX;
  if (lifetime_ms <= 0)
    return;
  int64_t percent = env_random_between(channel->env, MIN_RENEWAL_PERCENT, MAX_RENEWAL_PERCENT);
  channel->renewal_ms =
      env_now_ms(channel->env) + min_i64(lifetime_ms, INT64_MAX / 200) * percent / 100;
}

static const char *take_answer(struct channel *channel,
                               const struct sasl_authenticate_response *response) {
  struct bytes token;
  const char *cause = response->error_message ? response->error_message : "the login was refused";
  if (response->error_code == ERR_NONE)
    cause = sasl_client_step(&channel->sasl, response->auth_bytes, &token);
  if (cause) {
    channel->refusal = ERR_SASL_AUTHENTICATION_FAILED;
    return cause;
  }
  if (!channel->sasl.is_complete)
    return send_token(channel, token);
  finish(channel, response->session_lifetime_ms);
  return NULL;
}

const char *channel_login_take(struct channel *channel, struct bytes frame, struct arena *arena) {
  const char *cause;
  const void *response = channel_decode(&channel->negotiation, frame, arena, &cause);
  if (!response)
    return cause;
  if (channel->negotiation.api == &sasl_handshake_api)
    return take_handshake(channel, response, arena);
  return take_answer(channel, response);
}
