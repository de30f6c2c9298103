#include "broker/controller/placement.h"

#include "broker/base/text.h"

struct ring {
  const struct image_broker **brokers;
  size_t count;
};

static size_t place_in_rack(const struct image *image, const struct image_broker *broker) {
  size_t place = 0;
  for (const struct image_broker *other = image->brokers; other != broker; other = other->hh.next)
    place += other->fenced == broker->fenced && text_equal(other->rack, broker->rack);
  return place;
}

/* The first broker of each rack, then the second of each, and so on. */
static struct ring ring_of(const struct image *image, bool fenced) {
  size_t capacity = HASH_COUNT(image->brokers);
  struct ring ring = {NEW_ARRAY(const struct image_broker *, capacity), 0};
  size_t *places = NEW_ARRAY(size_t, capacity);
  HASH_EACH (const struct image_broker, broker, image->brokers) {
    if (broker->fenced != fenced)
      continue;
    size_t place = place_in_rack(image, broker);
    size_t at = ring.count++;
    for (; at > 0 && places[at - 1] > place; at--) {
      places[at] = places[at - 1];
      ring.brokers[at] = ring.brokers[at - 1];
    }
    places[at] = place;
    ring.brokers[at] = broker;
  }
  free(places);
  return ring;
}

static int32_t count_in_rack(const struct image *image, const struct node_list *replicas,
                             const char *rack) {
  int32_t count = 0;
  for (int32_t i = 0; i < replicas->count; i++)
    count += text_equal(image_broker(image, replicas->ids[i])->rack, rack);
  return count;
}

/* Goes round the ring from `start`, allowing each rack one more replica in each round. */
static void fill_from(const struct image *image, struct ring ring, size_t start, int32_t wanted,
                      struct node_list *replicas) {
  for (int32_t per_rack = 1; per_rack <= wanted; per_rack++) {
    for (size_t i = 0; i < ring.count && replicas->count < wanted; i++) {
      const struct image_broker *broker = ring.brokers[(start + i) % ring.count];
      if (count_in_rack(image, replicas, broker->rack) < per_rack)
        node_list_add(replicas, broker->id);
    }
  }
}

void place_replicas(const struct image *image, int32_t replication_factor, uint64_t random,
                    struct node_list *assignments, int32_t count) {
  struct ring live = ring_of(image, false);
  struct ring fenced = ring_of(image, true);
  ASSERT(live.count > 0);
  for (size_t i = 0; i < (size_t)count; i++) {
    size_t leader = ((uint32_t)random + i) % live.count;
    /* Each lap has other followers, so that a failed broker's load spreads. */
    size_t lap = (size_t)(random >> 32) + i / live.count;
    size_t follower = leader + 1 + lap % max_size(1, live.count - 1);
    assignments[i] = (struct node_list){1, {live.brokers[leader]->id}};
    fill_from(image, live, follower, replication_factor, &assignments[i]);
    fill_from(image, fenced, i, replication_factor, &assignments[i]);
    ASSERT(assignments[i].count == replication_factor);
  }
  free(live.brokers);
  free(fenced.brokers);
}
