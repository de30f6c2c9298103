/* A sync mirror's leader tells the source's how far it has committed. The reports have a connection
 * of their own and are pipelined, so that neither a parked fetch nor an earlier report delays one.
 */
#pragma once

#include "broker/replica/replicas.h"
#include "broker/wire/messages/mirror.h"

struct mirrored;
struct sync_reporter;

/* One partition's part. It starts zeroed. */
struct sync_standing {
  struct sync_reporter *reporter; /* NULL unless it is fetching for a sync mirror */
  struct mirrored *prev, *next;   /* of that reporter */
  struct commit_waiter waiter;
  int64_t sent_offset; /* -1 to have it sent again */
  bool has_caught_up;  /* at some time */
  /* The source's latest word, and when the report went out that it answers. */
  bool has_heard;
  int64_t heard_ms;
  int8_t state;
  int64_t sequence;
  int64_t owed_offset;
  bool surely_refuses; /* it has confirmed such a hold, and no other has been asked for since */
  error_code refusal;  /* of the latest report, if trying again will not help */
};

/* While the joint is proven and it is fetching: at first, and after each append. */
void sync_reports_update(struct mirrored *mirrored);

/* When that ends, and after the mirror's mode has changed. */
void sync_reports_pause(struct mirrored *mirrored);

/* Fills in the row's fields about sync mirroring. */
void sync_reports_describe(const struct mirrored *mirrored,
                           struct read_mirror_offsets_response_partition *row);

/* Its partitions have paused. NULL is ignored. */
void sync_reporter_free(struct sync_reporter *reporter);
