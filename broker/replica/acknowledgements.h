/* A response that waits until what its request appended is committed, or a timeout has passed. */
#pragma once

#include "broker/replica/replicas.h"

/* In the request's arena. Set the first five and zero the rest. */
struct acknowledgements {
  struct env *env;
  struct request *request;
  void (*done)(void *context);
  void *context;
  bool awaits_mirrors; /* too, where the topic has sync holds */
  struct pending_commit *pending;
  int32_t waiting_count;
  struct env_timer timeout;
};

/* Waits until the high watermark reaches `offset`, and then sets `*result`. Until then that is
 * ERR_REQUEST_TIMED_OUT. */
void acknowledgements_add(struct acknowledgements *waits, struct partition *partition,
                          int64_t offset, int16_t *result);

/* After the last has been added. With none, `done` runs inside this call. */
void acknowledgements_await(struct acknowledgements *waits, int32_t timeout_ms);
