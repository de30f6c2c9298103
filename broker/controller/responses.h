/* What the controller and those who ask it do to responses of any API. */
#pragma once

#include "broker/net/request.h"

/* A response of success in the request's arena. For CreateTopics, DeleteTopics, CreatePartitions
 * and ElectLeaders it has an entry for each of the request's, in the same order. */
void *response_for(struct request *request);

/* Sets each error_code in the response, at any depth, and each error_message. */
void response_fail(const struct wire_api *api, void *response, error_code code,
                   const char *message);

/* Whether any error_code in the response is `code`. */
bool response_has_error(const struct wire_api *api, const void *response, error_code code);
