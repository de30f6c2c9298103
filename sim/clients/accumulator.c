#include "sim/clients/accumulator.h"

#include "sim/clients/partitioner.h"

/* The most that a record takes besides its key and value. */
enum { RECORD_OVERHEAD_BYTES = 21 };

void accumulator_init(struct accumulator *accumulator, const struct producer_options *options,
                      const struct sim_node *node) {
  *accumulator =
      (struct accumulator){.options = options,
                           .world = node->world,
                           .random = {env_random(node->env)},
                           .topics = NEW_ARRAY(struct outgoing_topic, options->topics.count)};
  for (size_t i = 0; i < options->topics.count; i++)
    accumulator->topics[i].name = options->topics.items[i];
}

static void free_batches(struct outgoing_batch *batches) {
  for (struct outgoing_batch *batch = batches, *next; batch; batch = next) {
    next = batch->next;
    batch_builder_free(&batch->builder);
    free(batch);
  }
}

void accumulator_free(struct accumulator *accumulator) {
  for (size_t t = 0; t < accumulator->options->topics.count; t++) {
    struct outgoing_topic *topic = &accumulator->topics[t];
    for (size_t p = 0; p < topic->partitions.count; p++) {
      free_batches(topic->partitions.items[p]->batches);
      free(topic->partitions.items[p]);
    }
    free(topic->partitions.items);
  }
  free(accumulator->topics);
  free_batches(accumulator->spare);
}

/* ---- Metadata ---- */

static void add_partition(struct outgoing_topic *topic) {
  struct outgoing_partition *partition = NEW(struct outgoing_partition);
  partition->topic = topic;
  partition->index = (int32_t)topic->partitions.count;
  partition->leader = NO_NODE;
  partition->identity.id = NO_PRODUCER_ID;
  *VECTOR_PUSH(&topic->partitions) = partition;
}

static void learn_leader(struct outgoing_partition *partition, struct brokers *brokers) {
  const struct metadata_response_partition *known =
      cluster_client_partition(brokers->cluster, partition->topic->name, partition->index);
  int32_t leader = known ? known->leader_id : NO_NODE;
  /* A backoff is for the leader that failed, and another is tried at once (KIP-951). */
  struct outgoing_batch *first = partition->batches;
  if (leader != partition->leader && first && first->attempts > 0)
    first->due_ms = first->opened_ms;
  partition->is_established &= leader == partition->leader;
  partition->leader = leader;
  partition->client = brokers_client(brokers, leader);
}

void accumulator_learn(struct accumulator *accumulator, struct brokers *brokers) {
  for (size_t t = 0; t < accumulator->options->topics.count; t++) {
    struct outgoing_topic *topic = &accumulator->topics[t];
    const struct metadata_response_topic *known =
        cluster_client_topic(brokers->cluster, topic->name);
    if (known && known->error_code == ERR_NONE && known->partitions_count > 0) {
      topic->id = known->topic_id;
      topic->partition_count = known->partitions_count;
    }
    while (topic->partitions.count < (size_t)topic->partition_count)
      add_partition(topic);
    for (size_t p = 0; p < topic->partitions.count; p++)
      learn_leader(topic->partitions.items[p], brokers);
  }
}

/* ---- Appending ---- */

/* Any partition that has a leader, or any at all if none has. */
static struct outgoing_partition *draw_partition(struct accumulator *accumulator,
                                                 const struct outgoing_topic *topic) {
  size_t count = (size_t)topic->partition_count;
  size_t first = random_below(world_choice(accumulator->world, &accumulator->random), count);
  for (size_t i = 0; i < count; i++)
    if (topic->partitions.items[(first + i) % count]->client)
      return topic->partitions.items[(first + i) % count];
  return topic->partitions.items[first];
}

/* Records without a key stay with one partition for a batch's worth of bytes (KIP-794). */
static struct outgoing_partition *choose_partition(struct accumulator *accumulator,
                                                   struct outgoing_topic *topic,
                                                   const struct outgoing_record *record) {
  if (record->key.data)
    return topic->partitions.items[partition_of_key(record->key, topic->partition_count)];
  if (!topic->sticky || topic->sticky_bytes >= accumulator->options->batch_bytes ||
      topic->sticky->index >= topic->partition_count) {
    topic->sticky = draw_partition(accumulator, topic);
    topic->sticky_bytes = 0;
  }
  topic->sticky_bytes += (int64_t)record->value.size + RECORD_OVERHEAD_BYTES;
  return topic->sticky;
}

static struct outgoing_batch *open_batch(struct accumulator *accumulator,
                                         struct outgoing_partition *partition, int64_t now_ms) {
  struct outgoing_batch *batch = accumulator->spare;
  if (batch)
    accumulator->spare = batch->next;
  else
    batch = NEW(struct outgoing_batch);
  *batch = (struct outgoing_batch){.builder = batch->builder,
                                   .ordinal = partition->next_ordinal++,
                                   .opened_ms = now_ms,
                                   .due_ms = now_ms + accumulator->options->linger_ms};
  batch_builder_begin(
      &batch->builder,
      (struct batch_options){.leader_epoch = -1, .compression = accumulator->options->compression});
  accumulator->buffered_bytes += (int64_t)batch_builder_size(&batch->builder);
  if (!partition->batches)
    DL_APPEND(partition->topic->busy, partition);
  DL_APPEND(partition->batches, batch);
  return batch;
}

/* The partition's last batch if it can take the record, or NULL. */
static struct outgoing_batch *batch_with_room(const struct accumulator *accumulator,
                                              const struct outgoing_partition *partition,
                                              const struct outgoing_record *record) {
  if (!partition->batches || partition->batches->prev->bytes)
    return NULL;
  struct outgoing_batch *last = partition->batches->prev;
  size_t record_bytes = record->key.size + record->value.size + RECORD_OVERHEAD_BYTES;
  if (batch_builder_size(&last->builder) + record_bytes <=
      (size_t)accumulator->options->batch_bytes)
    return last;
  last->due_ms = last->opened_ms; /* a full batch does not linger */
  return NULL;
}

void accumulator_append(struct accumulator *accumulator, struct outgoing_topic *topic,
                        const struct outgoing_record *record) {
  struct outgoing_partition *partition = choose_partition(accumulator, topic, record);
  struct outgoing_batch *batch = batch_with_room(accumulator, partition, record);
  if (!batch)
    batch = open_batch(accumulator, partition, record->made_ms);
  size_t size_before = batch_builder_size(&batch->builder);
  batch_builder_add(&batch->builder, record->timestamp, record->key, record->value);
  accumulator->buffered_bytes += (int64_t)(batch_builder_size(&batch->builder) - size_before);
}

void accumulator_release(struct accumulator *accumulator, struct outgoing_partition *partition,
                         struct outgoing_batch *batch) {
  accumulator->buffered_bytes -= (int64_t)batch_builder_size(&batch->builder);
  DL_DELETE(partition->batches, batch);
  if (!partition->batches)
    DL_DELETE(partition->topic->busy, partition);
  LL_PREPEND(accumulator->spare, batch);
}
