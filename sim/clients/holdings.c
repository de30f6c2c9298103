#include "sim/clients/holdings.h"

#include "sim/clients/application.h"
#include "sim/clients/fetching.h"
#include "sim/clients/processing.h"

const char *holdings_topic(const struct consumer *consumer, const char *name) {
  struct text_list topics = consumer->options->topics;
  for (size_t i = 0; i < topics.count; i++)
    if (text_equal(topics.items[i], name))
      return topics.items[i];
  return NULL;
}

static bool is_named(const struct assigned_partition *partition, struct partition_name name) {
  return partition->index == name.index && partition->topic == name.topic &&
         uuid_equal(partition->assigned_id, name.topic_id);
}

static void report(const struct assigned_partition *partition, enum event_type type,
                   const char *reason) {
  const struct consumer *consumer = partition->consumer;
  env_emit(consumer->env, &(struct event){.type = type,
                                          .group = consumer->options->group_id,
                                          .topic = partition->topic,
                                          .topic_id = &partition->assigned_id,
                                          .partition = partition->index,
                                          .epoch = consumer->generation,
                                          .from = consumer->options->cluster->name,
                                          .to = consumer->member_id,
                                          .reason = reason});
}

/* It goes after the last one of its topic. */
static void insert(struct consumer *consumer, struct assigned_partition *partition) {
  size_t count = consumer->partitions.count;
  (void)VECTOR_PUSH(&consumer->partitions);
  struct assigned_partition **items = consumer->partitions.items;
  size_t place = count;
  while (place > 0 && items[place - 1]->topic != partition->topic)
    place--;
  if (place == 0)
    place = count;
  for (size_t i = count; i > place; i--)
    items[i] = items[i - 1];
  items[place] = partition;
}

static void take(struct consumer *consumer, struct partition_name name) {
  EACH_PARTITION (held, consumer)
    if (is_named(held, name))
      return;
  struct assigned_partition *partition = NEW(struct assigned_partition);
  *partition = (struct assigned_partition){
      .consumer = consumer, .topic = name.topic, .index = name.index, .assigned_id = name.topic_id};
  fetching_begin(partition);
  insert(consumer, partition);
  report(partition, EVENT_CONSUMER_ASSIGNED, NULL);
}

void holdings_take(struct consumer *consumer, struct partition_names names) {
  for (size_t i = 0; i < names.count; i++)
    take(consumer, names.items[i]);
  consumer->status->partition_count = (int32_t)consumer->partitions.count;
}

static bool is_among(const struct assigned_partition *partition, struct partition_names names) {
  for (size_t i = 0; i < names.count; i++)
    if (is_named(partition, names.items[i]))
      return true;
  return false;
}

bool holdings_revoke(struct consumer *consumer, struct partition_names kept) {
  bool has_any = false;
  EACH_PARTITION (partition, consumer) {
    if (is_among(partition, kept))
      continue;
    has_any = true;
    fetching_end(partition, REVOKING);
  }
  if (has_any && consumer->application && !consumer->is_application_revoking) {
    consumer->is_application_revoking = true;
    consumer->options->application->on_revoke(consumer->application);
  }
  return has_any;
}

bool holdings_are_drained(const struct consumer *consumer) {
  EACH_PARTITION (partition, consumer)
    if (partition->state == REVOKING && partition->window)
      return false;
  return !consumer->is_application_revoking;
}

/* Without a reason it tells nobody. */
static void release(struct consumer *consumer, bool takes_all, const char *reason) {
  size_t kept_count = 0;
  for (size_t i = 0; i < consumer->partitions.count; i++) {
    struct assigned_partition *partition = consumer->partitions.items[i];
    if (!takes_all && partition->state != REVOKING) {
      consumer->partitions.items[kept_count++] = partition;
      continue;
    }
    fetching_end(partition, REVOKING);
    processing_abandon(partition);
    if (reason)
      report(partition, EVENT_CONSUMER_RELEASED, reason);
    free(partition);
  }
  consumer->partitions.count = kept_count;
  consumer->status->partition_count = (int32_t)kept_count;
}

void holdings_release_revoked(struct consumer *consumer) {
  release(consumer, false, "revoked");
}

void holdings_lose(struct consumer *consumer) {
  bool had_any = consumer->partitions.count > 0;
  release(consumer, true, "lost");
  consumer->is_application_revoking = false;
  if (had_any && consumer->application)
    consumer->options->application->on_lost(consumer->application);
}

void holdings_free(struct consumer *consumer) {
  release(consumer, true, NULL);
  free((void *)consumer->partitions.items);
}
