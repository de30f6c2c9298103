/* Messages of any type and version, with seeded values. */
#pragma once

#include "broker/wire/codec.h"

struct message_maker {
  uint64_t seed;
  struct arena arena;
  /* Sets one value of a field that is no struct, and not null. */
  void (*fill)(struct message_maker *maker, const struct wire_field *field, void *value);
  void *context;
};

/* Fields that the version lacks keep their defaults. */
void *random_message(struct message_maker *maker, const struct wire_type *type, int16_t version);
