/* The partitions that a consumer holds. Each change is an event, from which the one-owner checker
 * judges. */
#pragma once

#include "sim/clients/consumer.h"

struct partition_name {
  const char *topic; /* one of the options' */
  struct uuid topic_id;
  int32_t index;
};

struct partition_names {
  struct partition_name *items;
  size_t count;
};

/* The options' copy of the name, or NULL if the consumer does not subscribe to it. */
const char *holdings_topic(const struct consumer *consumer, const char *name);

/* Takes those that it does not hold yet. */
void holdings_take(struct consumer *consumer, struct partition_names names);

/* Stops reading those that are not among `kept`, and returns whether there are any. */
bool holdings_revoke(struct consumer *consumer, struct partition_names kept);

/* Whether the records of the revoked partitions that were begun are finished. */
bool holdings_are_drained(const struct consumer *consumer);

void holdings_release_revoked(struct consumer *consumer);

/* Drops all at once, with whatever work was begun. */
void holdings_lose(struct consumer *consumer);

/* For a process that ends: it tells nobody. */
void holdings_free(struct consumer *consumer);
