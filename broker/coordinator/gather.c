#include "broker/coordinator/gather.h"

struct gather {
  struct request *request;
  const void *response;
  int32_t pending_count; /* the waits, and one until gather_respond() */
};

struct gathered_part {
  struct gather *gather;
  void *part;
  void (*set_error)(void *part, error_code error);
};

struct gather *gather_begin(struct request *request, const void *response) {
  struct gather *gather = ARENA_NEW(&request->arena, struct gather, 1);
  *gather = (struct gather){request, response, 1};
  return gather;
}

void gather_respond(struct gather *gather) {
  if (--gather->pending_count == 0)
    request_respond(gather->request, gather->response);
}

static void on_part_committed(void *context, error_code result) {
  struct gathered_part *gathered = context;
  if (result != ERR_NONE)
    gathered->set_error(gathered->part, result);
  gather_respond(gathered->gather);
}

void gather_await(struct gather *gather, struct shard *shard, void *part,
                  void (*set_error)(void *part, error_code error)) {
  struct gathered_part *gathered = ARENA_NEW(&gather->request->arena, struct gathered_part, 1);
  *gathered = (struct gathered_part){gather, part, set_error};
  gather->pending_count++;
  shard_await(shard, on_part_committed, gathered);
}
