/* The one error type: Kafka's codes, the mirror APIs' and a few local ones. */
#pragma once

#include "broker/base/error_codes.h"
#include "broker/base/util.h"

/* As wide as on the wire, so that codes we do not know pass through. */
typedef int16_t error_code;

enum {
#define X(name, number, retriable) ERR_##name = (number),
  KAFKA_ERRORS(X) MIRROR_ERRORS(X) LOCAL_ERRORS(X)
#undef X
};

/* A code with a sentence for the user that names the cause. */
struct error {
  error_code code;
  char message[400];
};

/* Kafka's spelling, such as "NOT_LEADER_OR_FOLLOWER". */
const char *error_name(error_code code);
bool error_is_retriable(error_code code);

/* Fills `error`, which may be NULL, and returns `code`. */
error_code error_set(struct error *error, error_code code, const char *format, ...) PRINTF_LIKE(3);
