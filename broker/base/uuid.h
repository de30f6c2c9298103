/* Kafka's 128-bit ids. All zeros means none. */
#pragma once

#include "broker/base/bytes.h"

struct uuid {
  uint8_t bytes[16];
};

/* Unpadded base64url, as Kafka prints them. */
struct uuid_text {
  char text[23];
};

struct uuid_text uuid_format(struct uuid id);
bool uuid_parse(const char *text, struct uuid *id);

static inline bool uuid_equal(struct uuid a, struct uuid b) {
  return memcmp(&a, &b, sizeof a) == 0;
}

static inline bool uuid_is_zero(struct uuid id) {
  return uuid_equal(id, (struct uuid){{0}});
}
