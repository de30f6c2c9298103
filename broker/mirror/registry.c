#include "broker/mirror/registry.h"

struct known_mirror *registry_mirror(struct mirror_registry *registry, const char *name) {
  struct known_mirror *mirror;
  HASH_FIND_STR(registry->mirrors, name, mirror);
  if (mirror)
    return mirror;
  mirror = NEW(struct known_mirror);
  mirror->source = source_new(&registry->context, image_mirror(registry->context.image, name));
  refresher_init(&mirror->refresher, mirror->source);
  HASH_ADD_KEYPTR(hh, registry->mirrors, mirror->source->mirror_name, strlen(name), mirror);
  return mirror;
}

struct mirrored *registry_partition(const struct mirror_registry *registry, struct uuid topic_id,
                                    int32_t index) {
  struct mirrored_key key = {topic_id, index};
  struct mirrored *mirrored;
  HASH_FIND(hh, registry->partitions, &key, sizeof key, mirrored);
  return mirrored;
}

void registry_on_partition_removed(void *context, struct partition *partition) {
  struct mirror_registry *registry = context;
  const struct partition_status *status = partition_status(partition);
  struct mirrored *mirrored = registry_partition(registry, status->topic_id, status->index);
  if (!mirrored)
    return;
  HASH_DEL(registry->partitions, mirrored);
  mirrored_free(mirrored);
}

void registry_on_partition_changed(void *context, struct partition *partition) {
  struct mirror_registry *registry = context;
  const struct partition_status *status = partition_status(partition);
  const struct image_topic *topic = image_topic_by_id(registry->context.image, status->topic_id);
  const struct image_partition *facts = image_partition(topic, status->index);
  bool runs = facts->mirror.read_only && facts->leader == registry->context.config->node_id;
  struct mirrored *mirrored = registry_partition(registry, status->topic_id, status->index);
  if (mirrored && !facts->mirror.read_only)
    mirrored_report_stopped(mirrored);
  if (mirrored && (!runs || mirrored->start_epoch != facts->mirror.start_epoch ||
                   mirrored->leader_since_epoch != facts->leader_since_epoch)) {
    registry_on_partition_removed(registry, partition);
    mirrored = NULL;
  }
  if (runs && !mirrored) {
    mirrored = mirrored_new(&registry->context,
                            registry_mirror(registry, topic->mirror_name)->source, partition);
    HASH_ADD(hh, registry->partitions, key, sizeof mirrored->key, mirrored);
  }
  if (runs)
    mirrored_update(mirrored);
}

static void free_mirror(struct known_mirror *mirror) {
  refresher_free(&mirror->refresher);
  source_free(mirror->source);
  free(mirror);
}

void registry_clear(struct mirror_registry *registry) {
  HASH_RELEASE(struct mirrored, registry->partitions, mirrored_free);
  HASH_RELEASE(struct known_mirror, registry->mirrors, free_mirror);
}
