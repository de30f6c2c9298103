#include "broker/metadata/holds.h"

#include "broker/base/text.h"

const char *hold_kind_name(enum hold_kind kind) {
  static const char *const NAMES[] = {[HOLD_FENCE] = "fence",
                                      [HOLD_SYNC_REFUSE] = "sync-refuse",
                                      [HOLD_SYNC_DEGRADE] = "sync-degrade"};
  return (size_t)kind < COUNT_OF(NAMES) ? NAMES[kind] : "unknown";
}

const struct image_hold *topic_hold(const struct image_topic *topic, const char *cluster_id,
                                    const char *mirror_name, enum hold_kind kind) {
  for (size_t i = 0; i < topic->holds.count; i++) {
    const struct image_hold *hold = &topic->holds.items[i];
    if ((hold->kind == HOLD_FENCE) == (kind == HOLD_FENCE) &&
        text_equal(hold->cluster_id, cluster_id) && text_equal(hold->mirror_name, mirror_name))
      return hold;
  }
  return NULL;
}

const struct image_hold *topic_fence(const struct image_topic *topic) {
  for (size_t i = 0; i < topic->holds.count; i++)
    if (topic->holds.items[i].kind == HOLD_FENCE && !topic->holds.items[i].is_released)
      return &topic->holds.items[i];
  return NULL;
}

struct mirror_holds_record mirror_holds_record_of(const struct image_topic *topic,
                                                  struct arena *arena) {
  struct mirror_holds_record record = {
      topic->id, WIRE_NEW(arena, mirror_holds_record_hold, topic->holds.count + 1),
      (int32_t)topic->holds.count};
  for (size_t i = 0; i < topic->holds.count; i++) {
    const struct image_hold *hold = &topic->holds.items[i];
    record.holds[i] = (struct mirror_holds_record_hold){
        hold->cluster_id, hold->mirror_name, (int8_t)hold->kind, hold->sequence, hold->is_released};
  }
  return record;
}

void holds_free(struct image_topic *topic) {
  for (size_t i = 0; i < topic->holds.count; i++) {
    free(topic->holds.items[i].cluster_id);
    free(topic->holds.items[i].mirror_name);
  }
  free(topic->holds.items);
  memset(&topic->holds, 0, sizeof topic->holds);
}

const char *holds_apply(struct image *image, const void *body, struct image_changes *changes) {
  const struct mirror_holds_record *record = body;
  struct image_topic *topic = (struct image_topic *)image_topic_by_id(image, record->topic_id);
  if (!topic)
    return "its topic does not exist";
  for (int32_t i = 0; i < record->holds_count; i++)
    if (record->holds[i].kind < HOLD_FENCE || record->holds[i].kind > HOLD_SYNC_DEGRADE)
      return "a kind of hold is unknown";
  holds_free(topic);
  for (int32_t i = 0; i < record->holds_count; i++) {
    const struct mirror_holds_record_hold *hold = &record->holds[i];
    *VECTOR_PUSH(&topic->holds) =
        (struct image_hold){text_copy(hold->cluster_id), text_copy(hold->mirror_name),
                            (enum hold_kind)hold->kind, hold->sequence, hold->is_released};
  }
  *VECTOR_PUSH(&changes->topics) = (struct topic_change){topic->id, WHOLE_TOPIC};
  return NULL;
}
