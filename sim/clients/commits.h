/* A consumer's OffsetCommit and OffsetFetch messages, and what they tell the history. Requests come
 * from the consumer's arena. */
#pragma once

#include "broker/wire/messages/groups.h"
#include "sim/clients/consumer.h"

/* Who answered a request, and when it was made. */
struct answer_origin {
  int32_t broker;
  int64_t asked_us;
};

/* Whether any partition has a position to commit, and whether any awaits its committed one. */
bool commits_have_any(const struct consumer *consumer);
bool commits_lack_any(const struct consumer *consumer);

/* Fills in the member and the processed positions. False if no partition has one. */
bool commits_prepare(struct consumer *consumer, struct offset_commit_request *request);

/* Returns the first error in the response. */
error_code commits_take_acknowledgement(struct consumer *consumer,
                                        const struct offset_commit_response *response,
                                        struct answer_origin origin);

enum { COMMITS_MAX_FETCH_VERSION = 9 };

struct offset_fetch_request commits_prepare_fetch(struct consumer *consumer);

/* Starts each partition that was answered from its committed position. Returns the first error. */
error_code commits_take_positions(struct consumer *consumer,
                                  const struct offset_fetch_response *response,
                                  struct answer_origin origin);
