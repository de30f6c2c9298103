/* Which of a log's oldest segments have outlived retention.ms or retention.bytes. */
#pragma once

#include "broker/log/log.h"

struct log_retention {
  int64_t max_age_ms; /* this and the next are negative for no limit */
  int64_t max_bytes;
  int64_t limit_offset; /* only segments that lie wholly below it may go */
  int64_t wall_ms;
};

struct log_expiry {
  int64_t offset;     /* where the log may start */
  const char *reason; /* the config that has the last segment go, or NULL if none does */
  /* When the first segment that stays will be too old. INT64_MAX if it never will, or if it is the
   * limit that keeps it. */
  int64_t next_ms;
};

struct log_expiry log_find_expired(const struct log *log, const struct log_retention *retention);

/* For times and durations that may be as large as a config allows. `duration_ms` is not negative.
 */
static inline int64_t time_after(int64_t time_ms, int64_t duration_ms) {
  return time_ms > INT64_MAX - duration_ms ? INT64_MAX : time_ms + duration_ms;
}
