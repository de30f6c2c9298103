#include "broker/replica/rate_limit.h"

/* The credit makes up for the time that a fetch is under way. */
enum { MAX_WAIT_MS = 500, MAX_CREDIT_US = 500000, PORTIONS_A_SECOND = 2 };

/* Another rate starts afresh. */
static int64_t debt_us(struct rate_limit *limit) {
  int64_t now_us = env_now_ms(limit->env) * 1000;
  if (limit->last_rate != *limit->rate)
    limit->paid_at_us = now_us;
  limit->last_rate = *limit->rate;
  limit->paid_at_us = max_i64(limit->paid_at_us, now_us - MAX_CREDIT_US);
  return limit->paid_at_us - now_us;
}

int64_t rate_limit_wait_ms(struct rate_limit *limit) {
  return min_i64(max_i64(debt_us(limit) / 1000, 0), MAX_WAIT_MS);
}

int32_t rate_limit_portion_bytes(const struct rate_limit *limit) {
  return (int32_t)min_i64(*limit->rate / PORTIONS_A_SECOND + 1, INT32_MAX);
}

void rate_limit_charge(struct rate_limit *limit, size_t size_bytes) {
  debt_us(limit);
  limit->paid_at_us += (int64_t)size_bytes * 1000000 / *limit->rate;
}
