/* Turns a random request into one that a client might send, so that it gets past the first checks
 * of its handler. */
#pragma once

#include "tests/unit/wire/random_message.h"

/* What a client has been told, and says again in later requests. */
struct told {
  const char *group_id;
  char member_id[128];
  int64_t epoch; /* or generation */
  int64_t producer_id;
  int64_t producer_epoch;
  int64_t session_id;
};

struct taming {
  struct message_maker *maker;
  const struct told *told;
  struct uuid topic_id;
  int16_t version;
  uint64_t odd_one_in; /* how rarely a field keeps its random value */
};

void make_plausible(const struct taming *taming, const struct wire_type *type, void *request);

void remember_response(struct told *told, const struct wire_type *type, const void *response);
