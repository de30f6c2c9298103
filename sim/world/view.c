/* If the controller dies as a decision commits, only its successor reports it, and the replicas
 * may act on it before that. So their reports count too, and the higher epoch wins. */
#include "sim/world/view.h"

struct broker_view {
  uint32_t ready_process; /* as a count of the node's starts */
  bool is_fenced;
};

struct sim_view {
  const struct sim_cluster *cluster;
  struct sim_node *controller;
  uint32_t controller_process;
  int32_t controller_epoch;
  struct broker_view *brokers; /* by id, from 1 */
  struct topic_view *topics;   /* deleted ones too, so that a late report cannot revive them */
  struct topic_view *latest;   /* the one last looked up by id */
};

struct sim_view *view_create(const struct sim_cluster *cluster) {
  struct sim_view *view = NEW(struct sim_view);
  view->cluster = cluster;
  view->brokers = NEW_ARRAY(struct broker_view, cluster->brokers.count + 1);
  return view;
}

static void topic_free(struct topic_view *topic) {
  free(topic->partitions.items);
  free(topic->name);
  free(topic);
}

void view_free(struct sim_view *view) {
  HASH_RELEASE(struct topic_view, view->topics, topic_free);
  free(view->brokers);
  free(view);
}

/* ---- Look-ups ---- */

struct sim_node *view_controller(const struct sim_cluster *cluster) {
  struct sim_node *node = cluster->view->controller;
  bool lives = node && node->state == NODE_UP && node->starts == cluster->view->controller_process;
  return lives ? node : NULL;
}

/* What is said of a node that is no broker goes to the unused place 0. */
static struct broker_view *broker_of(const struct sim_view *view, int32_t id) {
  return &view->brokers[id > 0 && (size_t)id <= view->cluster->brokers.count ? id : 0];
}

bool view_is_ready(const struct sim_node *broker) {
  return broker->is_broker && broker->state == NODE_UP &&
         broker_of(broker->cluster->view, broker->id)->ready_process == broker->starts;
}

bool view_is_fenced(const struct sim_node *broker) {
  return broker->is_broker && broker_of(broker->cluster->view, broker->id)->is_fenced;
}

const struct topic_view *view_next_topic(const struct sim_cluster *cluster,
                                         const struct topic_view *previous) {
  const struct topic_view *topic = previous ? previous->hh.next : cluster->view->topics;
  while (topic && topic->deleted)
    topic = topic->hh.next;
  return topic;
}

const char *view_topic_name(const struct world *world, struct uuid id) {
  for (size_t i = 0; i < world_cluster_count(world); i++)
    for (const struct topic_view *topic = NULL;
         (topic = view_next_topic(world_cluster(world, i), topic));)
      if (uuid_equal(topic->id, id))
        return topic->name;
  return NULL;
}

static struct topic_view *find_named(const struct sim_view *view, const char *name) {
  HASH_EACH (struct topic_view, topic, view->topics) {
    if (!topic->deleted && text_equal(topic->name, name))
      return topic;
  }
  return NULL;
}

const struct topic_view *view_topic(const struct sim_cluster *cluster, const char *name) {
  return find_named(cluster->view, name);
}

const struct partition_view *view_partition(const struct sim_cluster *cluster, const char *topic,
                                            int32_t partition) {
  const struct topic_view *found = view_topic(cluster, topic);
  if (!found || partition < 0 || (size_t)partition >= found->partitions.count)
    return NULL;
  return &found->partitions.items[partition];
}

/* ---- Taking in events ---- */

/* An unknown id is a new topic, which replaces any of its name. */
static struct topic_view *topic_of(struct sim_view *view, const struct event *event) {
  if (view->latest && uuid_equal(view->latest->id, *event->topic_id))
    return view->latest;
  struct topic_view *topic;
  HASH_FIND(hh, view->topics, event->topic_id, sizeof(struct uuid), topic);
  if (!topic) {
    struct topic_view *replaced = find_named(view, event->topic);
    if (replaced)
      replaced->deleted = true;
    topic = NEW(struct topic_view);
    topic->name = text_copy(event->topic);
    topic->id = *event->topic_id;
    HASH_ADD(hh, view->topics, id, sizeof(struct uuid), topic);
  }
  view->latest = topic;
  return topic;
}

static struct partition_view *partition_of(struct sim_view *view, const struct event *event) {
  struct topic_view *topic = topic_of(view, event);
  ASSERT(event->partition >= 0);
  while (topic->partitions.count <= (size_t)event->partition)
    *VECTOR_PUSH(&topic->partitions) = (struct partition_view){.leader = NO_NODE, .epoch = -1};
  return &topic->partitions.items[event->partition];
}

static void apply_decision(struct partition_view *partition, const struct event *event) {
  unsigned fields = event_info(event->type)->fields;
  if (event->epoch < partition->epoch)
    return;
  partition->epoch = event->epoch;
  if (fields & FIELD_LEADER)
    partition->leader = event->leader;
  if ((fields & FIELD_REPLICAS) && event->replicas)
    partition->replicas = *event->replicas;
  if ((fields & FIELD_ISR) && event->isr)
    partition->isr = *event->isr;
}

static void apply_role(struct partition_view *partition, const struct sim_node *node,
                       const struct event *event) {
  if (event->epoch > partition->epoch)
    apply_decision(partition, event);
  if (event->epoch == partition->epoch && partition->replicas.count < MAX_REPLICAS)
    node_list_add(&partition->replicas, node->id);
}

static void apply_high_watermark(struct partition_view *partition, const struct event *event) {
  if (event->epoch >= partition->epoch)
    partition->high_watermark = event->offset;
}

/* A mirror's copy can come back under the same id, with its epochs starting over. */
static void apply_existence(struct topic_view *topic, bool exists) {
  if (exists && topic->deleted) {
    topic->partitions.count = 0;
    topic->has_returned = true;
  }
  topic->deleted = !exists;
}

static void apply_controller_active(struct sim_view *view, struct sim_node *node, int32_t epoch) {
  if (epoch < view->controller_epoch)
    return;
  view->controller = node;
  view->controller_process = node->starts;
  view->controller_epoch = epoch;
}

void view_apply(struct sim_view *view, struct sim_node *node, const struct event *event) {
  switch (event->type) {
  case EVENT_HIGH_WATERMARK:
    apply_high_watermark(partition_of(view, event), event);
    break;
  case EVENT_LEADER_ELECTED:
  case EVENT_REPLICAS_CHANGED:
  case EVENT_EPOCH_BUMPED:
  case EVENT_ISR_SHRANK:
  case EVENT_ISR_EXPANDED:
    apply_decision(partition_of(view, event), event);
    break;
  case EVENT_REPLICA_ROLE:
    /* A broker that lags may speak of the deleted copy, in epochs that this one has not reached. */
    if (!topic_of(view, event)->has_returned)
      apply_role(partition_of(view, event), node, event);
    break;
  case EVENT_TOPIC_CREATED:
  case EVENT_TOPIC_DELETED:
    apply_existence(topic_of(view, event), event->type == EVENT_TOPIC_CREATED);
    break;
  case EVENT_CONTROLLER_ACTIVE:
    apply_controller_active(view, node, event->epoch);
    break;
  case EVENT_QUORUM_STATE:
    if (node == view->controller && event->leader != node->id)
      view->controller = NULL;
    break;
  case EVENT_BROKER_READY:
    *broker_of(view, node->id) = (struct broker_view){.ready_process = node->starts};
    break;
  case EVENT_BROKER_REGISTERED:
  case EVENT_BROKER_FENCED:
  case EVENT_BROKER_UNFENCED:
    broker_of(view, event->broker)->is_fenced = event->type != EVENT_BROKER_UNFENCED;
    break;
  default:
    break;
  }
}
