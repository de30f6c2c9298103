/* What the controller and those who ask it do to responses of any API. */
#pragma once

#include "broker/net/request.h"

/* A response of success in the request's arena. For a client's API, its first array has an entry
 * for each struct in the request's arrays, in their order, with the fields of the same name copied.
 */
void *response_for(struct request *request);

/* Sets each error_code in the response, at any depth, and each error_message. */
void response_fail(const struct wire_api *api, void *response, error_code code,
                   const char *message);

/* Fails it with CLUSTER_AUTHORIZATION_FAILED. */
void response_fail_unauthorized(const struct wire_api *api, void *response);

/* The error's message in the arena, or NULL if `code` is ERR_NONE. */
const char *message_of(error_code code, const struct error *error, struct arena *arena);

/* Copies the fields that two messages or entries have under the same name, at any depth. */
void echo_fields(const struct wire_type *from_type, const void *from,
                 const struct wire_type *to_type, void *to, struct arena *arena);

/* NULL if the message has no such field. */
const struct wire_field *field_named(const struct wire_type *type, const char *name);

/* Whether any error_code in the response is `code`. */
bool response_has_error(const struct wire_api *api, const void *response, error_code code);
