#include "sim/clients/range_assignor.h"

struct bytes subscription_encode(struct text_list topics, struct arena *arena) {
  struct consumer_protocol_subscription subscription = consumer_protocol_subscription_default;
  subscription.topics = (const char **)topics.items;
  subscription.topics_count = (int32_t)topics.count;
  return consumer_protocol_encode(&consumer_protocol_subscription_type, CONSUMER_PROTOCOL_VERSION,
                                  &subscription, arena);
}

struct subscriber {
  const char *member_id;
  const struct consumer_protocol_subscription *subscription;
  struct consumer_protocol_assignment assignment;
};

static int compare_ids(const void *a, const void *b) {
  return strcmp(((const struct subscriber *)a)->member_id,
                ((const struct subscriber *)b)->member_id);
}

static struct subscriber *list_subscribers(const struct join_group_response *joined,
                                           struct arena *arena) {
  struct subscriber *subscribers = ARENA_NEW(arena, struct subscriber, joined->members_count);
  for (int32_t i = 0; i < joined->members_count; i++) {
    const struct consumer_protocol_subscription *subscription =
        subscription_decode(joined->members[i].metadata, arena);
    subscribers[i].member_id = joined->members[i].member_id;
    subscribers[i].subscription =
        subscription ? subscription : &consumer_protocol_subscription_default;
  }
  qsort(subscribers, (size_t)joined->members_count, sizeof *subscribers, compare_ids);
  return subscribers;
}

static bool wants(const struct subscriber *subscriber, const char *topic) {
  for (int32_t i = 0; i < subscriber->subscription->topics_count; i++)
    if (text_equal(subscriber->subscription->topics[i], topic))
      return true;
  return false;
}

static bool is_listed(const struct assignable_topic *topics, size_t count, const char *name) {
  for (size_t i = 0; i < count; i++)
    if (text_equal(topics[i].name, name))
      return true;
  return false;
}

struct assignable_topic *range_wanted_topics(const struct join_group_response *joined,
                                             struct arena *arena, size_t *count) {
  const struct subscriber *subscribers = list_subscribers(joined, arena);
  size_t most = 0;
  for (int32_t i = 0; i < joined->members_count; i++)
    most += (size_t)subscribers[i].subscription->topics_count;
  struct assignable_topic *topics = ARENA_NEW(arena, struct assignable_topic, most);
  *count = 0;
  for (int32_t i = 0; i < joined->members_count; i++) {
    const struct consumer_protocol_subscription *subscription = subscribers[i].subscription;
    for (int32_t t = 0; t < subscription->topics_count; t++)
      if (!is_listed(topics, *count, subscription->topics[t]))
        topics[(*count)++].name = subscription->topics[t];
  }
  return topics;
}

static void deal_topic(const struct assignable_topic *topic, struct subscriber *subscribers,
                       int32_t subscriber_count, struct arena *arena) {
  int32_t *indexes = ARENA_NEW(arena, int32_t, topic->partition_count);
  for (int32_t i = 0; i < topic->partition_count; i++)
    indexes[i] = i;
  int32_t waiting_count = 0;
  for (int32_t i = 0; i < subscriber_count; i++)
    waiting_count += wants(&subscribers[i], topic->name);
  int32_t left_count = topic->partition_count;
  for (struct subscriber *next = subscribers; waiting_count > 0 && left_count > 0; next++) {
    if (!wants(next, topic->name))
      continue;
    int32_t share = (left_count + waiting_count - 1) / waiting_count;
    next->assignment.assigned_partitions[next->assignment.assigned_partitions_count++] =
        (struct consumer_protocol_assignment_topic){topic->name, indexes, share};
    indexes += share;
    left_count -= share;
    waiting_count--;
  }
}

struct sync_group_request_assignment *range_assign(const struct join_group_response *joined,
                                                   const struct assignable_topic *topics,
                                                   size_t topic_count, struct arena *arena) {
  struct subscriber *subscribers = list_subscribers(joined, arena);
  for (int32_t i = 0; i < joined->members_count; i++)
    subscribers[i].assignment.assigned_partitions =
        WIRE_NEW(arena, consumer_protocol_assignment_topic, topic_count);
  for (size_t t = 0; t < topic_count; t++)
    deal_topic(&topics[t], subscribers, joined->members_count, arena);
  struct sync_group_request_assignment *assignments =
      WIRE_NEW(arena, sync_group_request_assignment, joined->members_count);
  for (int32_t i = 0; i < joined->members_count; i++)
    assignments[i] = (struct sync_group_request_assignment){
        subscribers[i].member_id,
        consumer_protocol_encode(&consumer_protocol_assignment_type, CONSUMER_PROTOCOL_VERSION,
                                 &subscribers[i].assignment, arena)};
  return assignments;
}
