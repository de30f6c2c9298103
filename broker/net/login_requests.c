#include "broker/net/login_requests.h"

#include "broker/net/connection.h"
#include "broker/wire/messages/sasl.h"

struct refusal {
  struct request *request;
  const void *response;
};

static void deliver_refusal(void *context) {
  const struct refusal *refusal = context;
  request_respond(refusal->request, refusal->response);
}

/* A failure is told late, which slows down guessing. The connection closes after it. */
static void answer(struct request *request, const void *response) {
  struct login *login = request_login(request);
  if (login->state != LOGIN_FAILED) {
    request_respond(request, response);
    return;
  }
  struct refusal *refusal = ARENA_NEW(&request->arena, struct refusal, 1);
  *refusal =
      (struct refusal){request, wire_copy(request->api->response, response, &request->arena)};
  login->refusal_timer = env_timer_of(deliver_refusal, refusal);
  env_timer_start(login->env, &login->refusal_timer, login->config->failed_login_delay_ms);
}

static void handle_handshake(void *part, struct request *request) {
  const struct sasl_handshake_request *body = request->body;
  struct login *login = request_login(request);
  const char *names[SASL_MECHANISM_COUNT];
  struct sasl_handshake_response response = {.error_code = ERR_ILLEGAL_SASL_STATE,
                                             .mechanisms = names};
  if (login_takes_handshake(login)) {
    for (int i = 0; i < SASL_MECHANISM_COUNT; i++)
      if (request->listener->security.has_mechanism[i])
        names[response.mechanisms_count++] = sasl_mechanism_name((enum sasl_mechanism)i);
    response.error_code = login_choose_mechanism(login, body->mechanism, request->version == 0);
  }
  answer(request, &response);
}

static void handle_authenticate(void *part, struct request *request) {
  const struct sasl_authenticate_request *body = request->body;
  struct login *login = request_login(request);
  struct sasl_authenticate_response response = {0};
  struct error error;
  if (login->state != LOGIN_AWAITS_TOKEN) {
    response.error_code = ERR_ILLEGAL_SASL_STATE;
    response.error_message = "SaslAuthenticate request received after successful authentication";
  } else if (login_take_token(login, body->auth_bytes, &response.auth_bytes, &error)) {
    response = (struct sasl_authenticate_response){.error_code = error.code,
                                                   .error_message = error.message};
  } else if (login->state == LOGIN_DONE) {
    response.session_lifetime_ms = login->lifetime_ms;
  }
  answer(request, &response);
}

const struct route login_routes[] = {
    {&sasl_handshake_api, handle_handshake, OPEN_TO_ALL},
    {&sasl_authenticate_api, handle_authenticate, OPEN_TO_ALL},
    {0},
};
