/* The consumer protocol's bytes, and Kafka's range assignor. Results come from the arena. */
#pragma once

#include "broker/group/consumer_protocol.h"
#include "broker/net/cluster_client.h"
#include "broker/wire/messages/groups.h"

#define RANGE_ASSIGNOR "range"

struct bytes subscription_encode(struct text_list topics, struct arena *arena);

struct assignable_topic {
  const char *name;
  int32_t partition_count;
};

/* Lists the topics that any member wants, each once and with no partitions, and gives their count.
 */
struct assignable_topic *range_wanted_topics(const struct join_group_response *joined,
                                             struct arena *arena, size_t *count);

/* Deals each topic's partitions in runs to its subscribers, in the order of their ids. Returns one
 * assignment for each member. */
struct sync_group_request_assignment *range_assign(const struct join_group_response *joined,
                                                   const struct assignable_topic *topics,
                                                   size_t topic_count, struct arena *arena);
