#include "broker/log/log_retention.h"

#include "broker/log/log_internal.h"

static int64_t expiry_ms(const struct segment *segment, const struct log_retention *retention) {
  if (retention->max_age_ms < 0)
    return INT64_MAX;
  return time_after(time_after(segment_newest_ms(segment), retention->max_age_ms), 1);
}

struct log_expiry log_find_expired(const struct log *log, const struct log_retention *retention) {
  struct log_expiry expiry = {.offset = log->bounds.start_offset, .next_ms = INT64_MAX};
  int64_t size_bytes = log_size_bytes(log);
  for (size_t i = 0; i < log->segments.count; i++) {
    const struct segment *segment = log->segments.items[i];
    if (segment->size_bytes == 0 || segment->end_offset > retention->limit_offset)
      break;
    size_bytes -= segment->size_bytes;
    bool is_surplus = retention->max_bytes >= 0 && size_bytes >= retention->max_bytes;
    if (!is_surplus && expiry_ms(segment, retention) > retention->wall_ms) {
      expiry.next_ms = expiry_ms(segment, retention);
      break;
    }
    expiry.offset = segment->end_offset;
    expiry.reason = is_surplus ? "retention.bytes" : "retention.ms";
  }
  return expiry;
}
