/* Faults of disks. A node stops when its disk fails, and is then started again after a while, as a
 * service manager would do. */
#include "broker/wire/batch.h"
#include "faults/internal.h"

#define RESTART_DELAY_US (3 * SECOND_US)

/* A byte that `corrupt` has changed. */
struct flip {
  struct sim_node *node;
  struct sim_file *file; /* NULL once the byte is gone */
  size_t position;
};

struct disk_fault {
  struct fault *fault;
  struct disk_trouble trouble;
  struct world_observer observer;
  struct node_set failed; /* and not yet started again */
  struct env_timer restart_timer;
  VECTOR(struct flip) flips;
};

static void heal(struct fault *fault);

static void release(void *state) {
  struct disk_fault *disk = state;
  struct world *world = disk->fault->faults->world;
  world_unobserve(world, &disk->observer);
  world_timer_stop(world, &disk->restart_timer);
  free(disk->failed.items);
  free(disk->flips.items);
  free(disk);
}

static const struct fault_family DISK = {heal, release};

/* A node has the worst of all the faults that it is under. */
static void apply_troubles(const struct faults *faults, struct sim_node *node) {
  struct disk_trouble worst = {0};
  for (size_t i = 0; i < faults->all.count; i++) {
    const struct fault *fault = faults->all.items[i];
    if (!fault->is_active || fault->family != &DISK ||
        !sim_nodes_have(nodes_of(&fault->nodes), node))
      continue;
    const struct disk_trouble *trouble = &((const struct disk_fault *)fault->state)->trouble;
    worst.is_full |= trouble->is_full;
    worst.latency_us = max_i64(worst.latency_us, trouble->latency_us);
    if (trouble->error_rate > worst.error_rate)
      worst.error_rate = trouble->error_rate;
    if (trouble->sync_error_rate > worst.sync_error_rate)
      worst.sync_error_rate = trouble->sync_error_rate;
  }
  disk_set_trouble(node, worst);
}

static void restart_failed(void *context) {
  struct disk_fault *disk = context;
  struct faults *faults = disk->fault->faults;
  struct node_set failed = disk->failed;
  disk->failed = (struct node_set){0};
  for (size_t i = 0; i < failed.count; i++)
    if (!process_is_held(faults, failed.items[i]))
      sim_node_start(failed.items[i]);
  free(failed.items);
}

static void heal(struct fault *fault) {
  struct disk_fault *disk = fault->state;
  for (size_t i = 0; i < disk->flips.count; i++) {
    const struct flip *flip = &disk->flips.items[i];
    if (flip->file)
      disk_flip_byte(flip->node, flip->file, flip->position);
  }
  for (size_t i = 0; i < fault->nodes.count; i++) {
    struct sim_node *node = fault->nodes.items[i];
    apply_troubles(fault->faults, node);
    if (node->state == NODE_DOWN && node->instance) /* it has failed in this very event */
      node_set_add(&disk->failed, node);
  }
  restart_failed(disk);
}

static void on_node(void *context, struct sim_node *node, enum node_change change) {
  struct disk_fault *disk = context;
  if (change != NODE_FAILED || !sim_nodes_have(nodes_of(&disk->fault->nodes), node))
    return;
  if (disk->failed.count == 0)
    world_timer_start(node->world, &disk->restart_timer, RESTART_DELAY_US);
  node_set_add(&disk->failed, node);
}

static void on_disk(void *context, struct sim_node *node, const struct disk_change *change) {
  struct disk_fault *disk = context;
  bool shortens = change->kind == DISK_TRUNCATED || change->kind == DISK_TORN;
  for (size_t i = 0; i < disk->flips.count; i++) {
    struct flip *flip = &disk->flips.items[i];
    if (change->file == flip->file &&
        (change->kind == DISK_REMOVED || (shortens && (size_t)change->position <= flip->position)))
      flip->file = NULL;
  }
}

static void on_trouble(void *context, struct sim_node *node, enum fault_kind kind) {
  struct fault *fault = ((struct disk_fault *)context)->fault;
  fault->report.hits += kind == fault->report.kind && sim_nodes_have(nodes_of(&fault->nodes), node);
}

/* NULL if the fault is skipped. */
static struct disk_fault *begin(struct fault *fault) {
  if (!fault->is_active)
    return NULL;
  struct disk_fault *disk = NEW(struct disk_fault);
  *disk = (struct disk_fault){
      .fault = fault,
      .observer = {disk, .on_node = on_node, .on_disk = on_disk, .on_disk_trouble = on_trouble},
      .restart_timer = env_timer_of(restart_failed, disk)};
  fault->family = &DISK;
  fault->state = disk;
  world_observe(fault->faults->world, &disk->observer);
  return disk;
}

struct fault *fault_disk(struct faults *faults, enum fault_kind kind, struct sim_nodes nodes,
                         struct disk_trouble trouble) {
  struct fault *fault = fault_create(faults, kind);
  struct disk_fault *disk = begin(fault);
  if (!disk || nodes.count == 0)
    return fault;
  disk->trouble = trouble;
  node_set_add_all(&fault->nodes, nodes);
  fault_announce(fault, describe_nodes(nodes_of(&fault->nodes)));
  for (size_t i = 0; i < fault->nodes.count; i++)
    apply_troubles(faults, fault->nodes.items[i]);
  return fault;
}

/* Each sound batch of the replica is as likely to be hit. No file if it has none. */
static struct flip draw_flip(struct sim_node *node, const char *path,
                             struct random_stream *random) {
  const struct sim_file *folder = disk_find(node, path);
  struct flip flip = {.node = node};
  uint64_t seen_count = 0;
  for (size_t i = 0; folder && i < disk_entry_count(folder); i++) {
    struct sim_file *file = disk_entry(folder, i);
    struct bytes run = buffer_bytes(&file->contents);
    for (const uint8_t *batch; text_ends_with(file->name, ".log") && (batch = batch_next(&run));) {
      if (!batch_crc_is_valid(batch) || !random_one_in(random, ++seen_count))
        continue;
      flip.file = file;
      flip.position = (size_t)(batch - file->contents.data) +
                      (size_t)random_between(random, BATCH_AT_CRC, (int64_t)batch_size(batch) - 1);
    }
  }
  return flip;
}

struct fault *fault_corrupt(struct faults *faults, struct sim_nodes nodes, const char *topic,
                            int32_t partition, struct error *error) {
  struct fault *fault = fault_create(faults, FAULT_CORRUPT);
  struct disk_fault *disk = begin(fault);
  if (!disk)
    return fault;
  char *path = text_format(SIM_DATA_DIRECTORY "/%s-%d", topic, partition);
  struct random_stream random = world_random_stream(faults->world, "rot %u", fault->report.id);
  for (size_t i = 0; i < nodes.count; i++) {
    struct flip flip = draw_flip(nodes.items[i], path, &random);
    if (!flip.file)
      continue;
    *VECTOR_PUSH(&disk->flips) = flip;
    node_set_add(&fault->nodes, flip.node);
    fault->report.hits++;
    disk_flip_byte(flip.node, flip.file, flip.position);
  }
  free(path);
  char *names = describe_nodes(disk->flips.count > 0 ? nodes_of(&fault->nodes) : nodes);
  if (disk->flips.count > 0) {
    fault_announce(fault, text_format("%s-%d on %s", topic, partition, names));
  } else {
    error_set(error, ERR_INVALID_REQUEST, "no batch of %s-%d lies on %s", topic, partition, names);
    fault_heal(fault);
    fault = NULL;
  }
  free(names);
  return fault;
}
