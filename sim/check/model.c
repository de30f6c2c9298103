#include "sim/check/model.h"

#include <strings.h>

#include "broker/metadata/image.h"

static void replica_free(struct shadow_replica *replica) {
  for (size_t i = 0; i < replica->segments.count; i++) {
    replica->segments.items[i]->file->user = NULL;
    free(replica->segments.items[i]);
  }
  free(replica->segments.items);
  free(replica->on_disk.items);
  folded_list_free(&replica->batches);
  folded_list_free(&replica->before_power_loss);
  free(replica->folder);
  free(replica);
}

static void partition_free(struct shadow_partition *partition) {
  free(partition->replicas.items);
  free(partition->ledger.items);
  free(partition->commits.items);
  free(partition->standings.items);
  free(partition->open.items);
  free(partition->dropped.items);
  free(partition->rewrites.items);
  free(partition->unclean.earlier.items);
  free(partition);
}

static void topic_free(struct shadow_topic *topic) {
  for (struct shadow_topic *earlier; topic; topic = earlier) {
    earlier = topic->earlier;
    free(topic->partitions.items);
    free(topic->policies.items);
    free(topic);
  }
}

static void cluster_free(struct shadow_cluster *cluster) {
  struct shadow_topic *topic = cluster->topics_by_name;
  HASH_CLEAR(hh, cluster->topics);
  HASH_CLEAR(by_name, cluster->topics_by_name);
  for (struct shadow_topic *next; topic; topic = next) {
    next = topic->by_name.next;
    topic_free(topic);
  }
  free(cluster->metadata_topic.partitions.items);
  free(cluster);
}

void model_free(struct checks *checks) {
  for (size_t i = 0; i < checks->nodes.count; i++) {
    if (checks->nodes.items[i])
      HASH_RELEASE(struct shadow_replica, checks->nodes.items[i]->replicas, replica_free);
    free(checks->nodes.items[i]);
  }
  for (size_t i = 0; i < checks->partitions.count; i++)
    partition_free(checks->partitions.items[i]);
  for (size_t i = 0; i < checks->clusters.count; i++)
    cluster_free(checks->clusters.items[i]);
  free(checks->nodes.items);
  free(checks->partitions.items);
  free(checks->clusters.items);
}

/* ---- Growing ---- */

struct shadow_node *model_node(struct checks *checks, const struct sim_node *node) {
  while (checks->nodes.count <= node->index)
    *VECTOR_PUSH(&checks->nodes) = NULL;
  struct shadow_node **shadow = &checks->nodes.items[node->index];
  if (!*shadow)
    *shadow = NEW(struct shadow_node);
  return *shadow;
}

__attribute__((noinline)) static void add_cluster(struct checks *checks) {
  struct shadow_cluster *shadow = NEW(struct shadow_cluster);
  shadow->metadata_topic.cluster = world_cluster(checks->world, checks->clusters.count);
  shadow->metadata_topic.name = METADATA_TOPIC;
  shadow->metadata = model_partition(checks, &shadow->metadata_topic, 0);
  *VECTOR_PUSH(&checks->clusters) = shadow;
}

struct shadow_cluster *model_cluster(struct checks *checks, const struct sim_cluster *cluster) {
  while (UNLIKELY(checks->clusters.count <= cluster->index))
    add_cluster(checks);
  return checks->clusters.items[cluster->index];
}

static void unbind(struct shadow_replica *replica) {
  struct shadow_partition *partition = replica->partition;
  size_t kept = 0;
  for (size_t i = 0; i < partition->replicas.count; i++)
    if (partition->replicas.items[i] != replica)
      partition->replicas.items[kept++] = partition->replicas.items[i];
  partition->replicas.count = kept;
  if (partition->leader == replica)
    partition->leader = NULL;
}

/* A folder's name passes on to a later topic of the same name. */
static void bind(struct shadow_replica *replica, struct shadow_partition *partition) {
  if (replica->partition)
    unbind(replica);
  replica->partition = partition;
  /* A metadata log begins at its snapshot, and not where the ledger does. */
  const struct batch_list *ledger = partition->topic->view ? &partition->ledger : NULL;
  folded_list_rebase(&replica->batches, ledger);
  folded_list_rebase(&replica->before_power_loss, ledger);
  replica->agreed_offset = 0;
  replica->power_loss = (struct power_loss){0};
  replica->stepped_down_us = NEVER_US;
  replica->deposed_us = 0;
  *VECTOR_PUSH(&partition->replicas) = replica;
}

struct shadow_replica *model_replica(struct checks *checks, struct sim_node *node,
                                     const char *folder) {
  struct shadow_node *shadow = model_node(checks, node);
  struct shadow_replica *replica;
  HASH_FIND_STR(shadow->replicas, folder, replica);
  if (replica)
    return replica;
  replica = NEW(struct shadow_replica);
  replica->checks = checks;
  replica->node = node;
  replica->folder = text_copy(folder);
  HASH_ADD_KEYPTR(hh, shadow->replicas, replica->folder, strlen(folder), replica);
  if (text_equal(folder, METADATA_TOPIC "-0")) {
    shadow->metadata = replica;
    bind(replica, model_cluster(checks, node->cluster)->metadata);
  }
  return replica;
}

struct shadow_partition *model_partition(struct checks *checks, struct shadow_topic *topic,
                                         int32_t index) {
  while (topic->partitions.count <= (size_t)index) {
    struct shadow_partition *partition = NEW(struct shadow_partition);
    partition->topic = topic;
    partition->index = (int32_t)topic->partitions.count;
    partition->number = checks->partitions.count;
    partition->epoch = -1;
    partition->unclean.epoch = -1;
    *VECTOR_PUSH(&topic->partitions) = partition;
    *VECTOR_PUSH(&checks->partitions) = partition;
  }
  return topic->partitions.items[index];
}

void model_add_topic(struct checks *checks, const struct sim_cluster *cluster,
                     const struct event *event) {
  struct shadow_cluster *shadow = model_cluster(checks, cluster);
  struct shadow_topic *earlier = model_topic_named(checks, cluster, event->topic);
  struct shadow_topic *same = model_topic_by_id(checks, cluster, event->topic_id);
  if (same && !same->is_deleted)
    return;
  if (same) /* a mirror copies it once more */
    HASH_DELETE(hh, shadow->topics, same);
  struct shadow_topic *topic = NEW(struct shadow_topic);
  topic->cluster = cluster;
  topic->view = view_topic(cluster, event->topic);
  topic->name = topic->view->name;
  topic->id = topic->lineage = *event->topic_id;
  topic->earlier = earlier;
  topic->created_after = ledger_end(shadow->metadata);
  topic->created_us = world_now_us(checks->world);
  topic->holds_group_offsets = text_equal(topic->name, OFFSETS_TOPIC);
  topic->last_write_us = NEVER_US;
  if (earlier)
    HASH_DELETE(by_name, shadow->topics_by_name, earlier);
  HASH_ADD_KEYPTR(by_name, shadow->topics_by_name, topic->name, strlen(topic->name), topic);
  HASH_ADD(hh, shadow->topics, id, sizeof topic->id, topic);
}

void model_step_down(struct checks *checks, struct shadow_replica *replica) {
  if (replica->leads)
    replica->stepped_down_us = world_now_us(checks->world);
  replica->leads = false;
}

struct shadow_replica *model_take_role(struct checks *checks, struct shadow_partition *partition,
                                       struct sim_node *node, const struct event *event) {
  struct shadow_replica *replica = model_replica_on(partition, node->id);
  if (!replica) {
    char *folder = text_format("%s-%d", partition->topic->name, partition->index);
    replica = model_replica(checks, node, folder);
    free(folder);
    bind(replica, partition);
  }
  if (event->leader != node->id || partition->leader != replica)
    model_step_down(checks, replica);
  replica->leads = event->leader == node->id;
  replica->epoch = event->epoch;
  replica->is_retired = false;
  replica->high_watermark = 0;
  return replica;
}

/* ---- Look-ups ---- */

struct shadow_topic *model_topic_by_id(struct checks *checks, const struct sim_cluster *cluster,
                                       const struct uuid *id) {
  struct shadow_topic *topic;
  HASH_FIND(hh, model_cluster(checks, cluster)->topics, id, sizeof *id, topic);
  return topic;
}

struct shadow_topic *model_topic_known_to(struct checks *checks, const struct sim_node *broker,
                                          const struct uuid *id) {
  struct shadow_topic *topic = model_topic_by_id(checks, broker->cluster, id);
  while (topic && topic->earlier && uuid_equal(topic->earlier->id, *id) &&
         model_node(checks, broker)->metadata_committed <= topic->created_after)
    topic = topic->earlier;
  return topic;
}

struct shadow_topic *model_topic_named(struct checks *checks, const struct sim_cluster *cluster,
                                       const char *name) {
  struct shadow_topic *topics = model_cluster(checks, cluster)->topics_by_name;
  struct shadow_topic *topic;
  HASH_FIND(by_name, topics, name, strlen(name), topic);
  return topic;
}

struct shadow_partition *model_partition_named(struct checks *checks,
                                               const struct sim_cluster *cluster, const char *topic,
                                               int32_t index) {
  return model_partition_at(model_topic_named(checks, cluster, topic), index);
}

struct shadow_replica *model_replica_on(const struct shadow_partition *partition, int32_t node_id) {
  for (size_t i = 0; i < partition->replicas.count; i++)
    if (partition->replicas.items[i]->node->id == node_id)
      return partition->replicas.items[i];
  return NULL;
}

struct shadow_partition *model_counterpart(struct checks *checks,
                                           const struct shadow_partition *partition,
                                           const struct sim_cluster *cluster) {
  const struct shadow_topic *own = partition->topic;
  const struct shadow_topic *topic =
      own->cluster == cluster ? own : model_topic_by_id(checks, cluster, &own->id);
  if (!topic)
    topic = model_topic_named(checks, cluster, own->name);
  while (topic && !uuid_equal(topic->id, own->id) && !uuid_equal(topic->lineage, own->lineage))
    topic = topic->earlier;
  return model_partition_at(topic, partition->index);
}

void model_note_copy(struct checks *checks, struct shadow_topic *copy,
                     const struct sim_cluster *source) {
  const struct shadow_topic *original = kafka_release_has_topic_ids(source->release)
                                            ? model_topic_by_id(checks, source, &copy->id)
                                            : model_topic_named(checks, source, copy->name);
  if (original && uuid_equal(copy->lineage, copy->id))
    copy->lineage = original->lineage;
}

const struct partition_view *model_decided(const struct shadow_partition *partition) {
  static const struct partition_view undecided = {.leader = NO_NODE, .epoch = -1};
  const struct topic_view *view = partition->topic->view;
  size_t index = (size_t)partition->index;
  return index < view->partitions.count ? &view->partitions.items[index] : &undecided;
}

static const char *config_of(const struct checks *checks, const struct shadow_topic *topic,
                             const char *key) {
  const char *text = history_config_at_deletion(checks->history, topic->cluster, topic->name,
                                                topic->created_us, key);
  return text ? text : history_config(checks->history, topic->cluster, topic->name, key);
}

int32_t model_min_isr(struct checks *checks, const struct shadow_partition *partition) {
  struct shadow_topic *topic = partition->topic;
  if (UNLIKELY(topic->settings_version != checks->history->settings_version)) {
    const char *text = config_of(checks, topic, "min.insync.replicas");
    int64_t value;
    bool is_set = text && text_to_i64(text, &value) && value > 0;
    topic->min_isr = is_set ? (int32_t)min_i64(value, MAX_REPLICAS) : 1;
    topic->settings_version = checks->history->settings_version;
  }
  return min_i32(topic->min_isr, model_decided(partition)->replicas.count);
}

bool model_is_enabled(const struct checks *checks, const struct shadow_topic *topic,
                      const char *key) {
  const char *text = config_of(checks, topic, key);
  return text && strcasecmp(text, "true") == 0;
}

int64_t model_agreed_offset(struct shadow_replica *replica) {
  const struct shadow_partition *partition = replica->partition;
  const struct folded_list *batches = &replica->batches;
  if (replica->agreed_offset < ledger_end(partition))
    replica->agreed_offset = batch_list_shared_end(
        &batches->rest, &partition->ledger, max_i64(replica->agreed_offset, batches->folded_end));
  return replica->agreed_offset;
}

bool model_was_deposed(const struct shadow_replica *replica, int64_t asked_us) {
  return replica && (replica->stepped_down_us >= asked_us ||
                     (replica->leads && replica != replica->partition->leader));
}

/* ---- The ledger ---- */

/* A ledger lasts for the whole run, so a long one grows by less than a vector's doubling. */
static void grow_ledger(struct shadow_partition *partition) {
  enum { LONG_BATCHES = 4096 };
  size_t count = partition->ledger.count;
  size_t capacity = max_size(4, count + (count < LONG_BATCHES ? count : count / 4));
  partition->ledger.items =
      memory_resize(partition->ledger.items, capacity, sizeof *partition->ledger.items);
  partition->commits.items =
      memory_resize(partition->commits.items, capacity, sizeof *partition->commits.items);
  partition->ledger.capacity = partition->commits.capacity = capacity;
}

void ledger_append(struct shadow_partition *partition, struct stored_batch batch,
                   struct commit commit) {
  if (UNLIKELY(partition->ledger.count == partition->ledger.capacity))
    grow_ledger(partition);
  batch.position = NO_POSITION;
  partition->ledger.items[partition->ledger.count++] = batch;
  partition->commits.items[partition->commits.count++] = commit;
}

bool ledger_holds(const struct shadow_partition *partition, const struct history_batch *sent,
                  int64_t offset) {
  const struct stored_batch *batch = batch_list_at(&partition->ledger, offset);
  return batch && batch->base_offset == offset && ledger_commit_of(partition, batch)->sent == sent;
}

void ledger_add_dropped(struct shadow_partition *partition, struct dropped_batch dropped) {
  *VECTOR_PUSH(&partition->dropped) = dropped;
  partition->dropped_end = max_i64(partition->dropped_end, stored_end(&dropped.stored));
}

const struct dropped_batch *ledger_find_dropped(const struct shadow_partition *partition,
                                                const struct stored_batch *batch) {
  for (size_t i = partition->dropped.count; i-- > 0;)
    if (stored_equal(&partition->dropped.items[i].stored, batch))
      return &partition->dropped.items[i];
  return NULL;
}

int64_t ledger_end_before(const struct shadow_partition *partition, int64_t time_us) {
  size_t low = 0;
  size_t high = partition->commits.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (partition->commits.items[middle].committed_us < time_us)
      low = middle + 1;
    else
      high = middle;
  }
  return low > 0 ? stored_end(&partition->ledger.items[low - 1]) : 0;
}
