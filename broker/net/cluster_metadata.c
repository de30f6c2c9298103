#include "broker/net/cluster_metadata.h"

#include "broker/base/text.h"

void cluster_metadata_free(struct cluster_metadata *metadata) {
  arena_free(&metadata->arena);
  metadata->response = NULL;
}

static int compare_topics(const void *a, const void *b) {
  return strcmp(((const struct metadata_response_topic *)a)->name,
                ((const struct metadata_response_topic *)b)->name);
}

static int compare_partitions(const void *a, const void *b) {
  int32_t left = ((const struct metadata_response_partition *)a)->partition_index;
  int32_t right = ((const struct metadata_response_partition *)b)->partition_index;
  return (left > right) - (left < right);
}

const struct metadata_response_topic *
cluster_metadata_topic(const struct cluster_metadata *metadata, const char *name) {
  const struct metadata_response *response = metadata->response;
  if (!response || response->topics_count <= 0)
    return NULL;
  struct metadata_response_topic key = {.name = name};
  return bsearch(&key, response->topics, (size_t)response->topics_count, sizeof key,
                 compare_topics);
}

const struct metadata_response_partition *
cluster_metadata_partition(const struct metadata_response_topic *topic, int32_t index) {
  if (!topic || topic->partitions_count <= 0 || index < 0)
    return NULL;
  if (index < topic->partitions_count && topic->partitions[index].partition_index == index)
    return &topic->partitions[index];
  struct metadata_response_partition key = {.partition_index = index};
  return bsearch(&key, topic->partitions, (size_t)topic->partitions_count, sizeof key,
                 compare_partitions);
}

bool cluster_metadata_address(const struct cluster_metadata *metadata, int32_t broker,
                              struct address *address) {
  const struct metadata_response *response = metadata->response;
  for (int32_t i = 0; response && i < response->brokers_count; i++)
    if (response->brokers[i].node_id == broker)
      return address_set(address, response->brokers[i].host, response->brokers[i].port);
  return false;
}

static void sort(struct metadata_response *response) {
  int32_t kept = 0;
  for (int32_t i = 0; i < response->topics_count; i++) {
    struct metadata_response_topic *topic = &response->topics[i];
    if (topic->partitions_count > 1)
      qsort(topic->partitions, (size_t)topic->partitions_count, sizeof *topic->partitions,
            compare_partitions);
    if (topic->name)
      response->topics[kept++] = *topic;
  }
  response->topics_count = kept;
  if (kept > 1)
    qsort(response->topics, (size_t)kept, sizeof *response->topics, compare_topics);
}

/* KIP-320. Without an id, a lower epoch may as well belong to a topic that was created anew. */
static void keep_later_epochs(struct metadata_response_topic *topic,
                              const struct metadata_response_topic *known, struct arena *arena) {
  if (!known || uuid_is_zero(topic->topic_id) || !uuid_equal(topic->topic_id, known->topic_id))
    return;
  for (int32_t i = 0; i < topic->partitions_count; i++) {
    struct metadata_response_partition *partition = &topic->partitions[i];
    const struct metadata_response_partition *old =
        cluster_metadata_partition(known, partition->partition_index);
    if (old && partition->leader_epoch >= 0 && partition->leader_epoch < old->leader_epoch)
      memcpy(partition, wire_copy(&metadata_response_partition_type, old, arena), sizeof *old);
  }
}

void cluster_metadata_update(struct cluster_metadata *metadata,
                             const struct metadata_response *response) {
  struct cluster_metadata next = {0};
  next.response = wire_copy(&metadata_response_type, response, &next.arena);
  sort(next.response);
  /* A mirror has its source's topic ids, but epochs of its own. */
  if (metadata->response && text_equal(metadata->response->cluster_id, response->cluster_id))
    for (int32_t i = 0; i < next.response->topics_count; i++) {
      struct metadata_response_topic *topic = &next.response->topics[i];
      keep_later_epochs(topic, cluster_metadata_topic(metadata, topic->name), &next.arena);
    }
  cluster_metadata_free(metadata);
  *metadata = next;
}
