/* A rate that several fetchers share. A reply is paid for after it has come, so a batch of any size
 * gets through, and the average keeps to the rate. */
#pragma once

#include "broker/base/env.h"

#define NO_RATE_LIMIT INT64_MAX

/* Set the first two and zero the rest. */
struct rate_limit {
  struct env *env;
  const int64_t *rate; /* bytes a second, read at every use */
  int64_t last_rate;
  int64_t paid_at_us; /* when the rate has paid for the bytes so far */
};

/* How long to wait before asking again, or 0 to fetch now. It is brief, as the rate may change. */
int64_t rate_limit_wait_ms(struct rate_limit *limit);

/* The most that one fetch should ask for. */
int32_t rate_limit_portion_bytes(const struct rate_limit *limit);

void rate_limit_charge(struct rate_limit *limit, size_t size_bytes);
