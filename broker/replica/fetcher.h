/* The fetch loop against one broker. Followers point it at their leader, and mirrors at a broker
 * of another cluster. */
#pragma once

#include "broker/base/address.h"
#include "broker/base/env.h"
#include "broker/replica/fetch_session_client.h"
#include "broker/replica/rate_limit.h"

/* A partition to fetch, in its owner's memory. The callbacks may add and remove any target. */
struct fetch_target {
  struct fetch_item item;
  /* The broker's answer for the item's position, an error too. A consumer's item may have moved
   * past the answer already: unless its log then ends there, it must be continued or removed. */
  void (*on_answer)(void *context, const struct fetch_response_partition *answer);
  /* The exchange failed, and the target has been removed. */
  void (*on_dropped)(void *context, const char *reason);
  void *context;
};

struct fetcher_options {
  const char *client_id;
  int32_t replica_id;           /* NO_NODE fetches as a consumer */
  const int64_t *replica_epoch; /* a follower's, read at each fetch */
  int32_t max_wait_ms;
  int32_t min_bytes;
  int32_t max_bytes;
  int32_t timeout_ms;
  int32_t setup_timeout_ms;        /* 0 for the client's own */
  int64_t *answer_count;           /* borrowed, and raised by each answer; may be NULL */
  struct rate_limit *limit;        /* borrowed; may be NULL */
  struct credentials *credentials; /* borrowed while the fetcher lasts; may be NULL */
};

struct fetcher;

struct fetcher *fetcher_new(struct env *env, const struct address *address,
                            const struct fetcher_options *options);

/* Removes its targets without telling them. Not allowed from their callbacks. */
void fetcher_free(struct fetcher *fetcher);

/* Moves to another address, if it is another. */
void fetcher_point_at(struct fetcher *fetcher, const struct address *address);

/* By the wall clock, how recent the latest answers are: a target that got none had no news by then.
 * It changes after they have been delivered. */
int64_t fetcher_answered_ms(const struct fetcher *fetcher);

/* Whether the latest answers came by topic name, from a broker too old for ids in Fetch. */
bool fetcher_goes_by_name(const struct fetcher *fetcher);

void fetcher_add(struct fetcher *fetcher, struct fetch_target *target);

/* From its on_answer: removes a target that will be added again in a moment. The next fetch waits
 * for that, up to max_wait_ms, or the target would sit out a whole idle fetch of the others. */
void fetcher_await_return(struct fetcher *fetcher, struct fetch_target *target);

static inline bool fetch_target_is_added(const struct fetch_target *target) {
  return target->item.slot != NULL;
}

static inline void fetch_target_remove(struct fetch_target *target) {
  fetch_session_client_remove(&target->item);
}

struct log;

/* Sets the target's position to the log's end. */
void fetch_target_continue(struct fetch_target *target, const struct log *log);
