/* A response whose parts come from several shards, and must each wait for their own. */
#pragma once

#include "broker/coordinator/coordinator.h"

struct gather;

/* The gather and the response lie in the request's arena. */
struct gather *gather_begin(struct request *request, const void *response);

/* Waits as shard_await() does. If that fails, `set_error` rewrites `part`. */
void gather_await(struct gather *gather, struct shard *shard, void *part,
                  void (*set_error)(void *part, error_code error));

/* Responds once every wait has ended. */
void gather_respond(struct gather *gather);
