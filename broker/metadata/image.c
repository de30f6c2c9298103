#include "broker/metadata/image.h"

#include "broker/base/text.h"

const struct image_broker *image_broker(const struct image *image, int32_t id) {
  struct image_broker *broker;
  HASH_FIND(hh, image->brokers, &id, sizeof id, broker);
  return broker;
}

const struct image_topic *image_topic(const struct image *image, const char *name) {
  struct image_topic *topic;
  HASH_FIND_STR(image->topics, name, topic);
  return topic;
}

const struct image_topic *image_topic_by_id(const struct image *image, struct uuid id) {
  struct image_topic *topic;
  HASH_FIND(by_id, image->topics_by_id, &id, sizeof id, topic);
  return topic;
}

const struct image_topic *image_topic_by_metric_name(const struct image *image, const char *name) {
  struct image_topic *topic;
  HASH_FIND(by_metric_name, image->topics_by_metric_name, name, strlen(name), topic);
  return topic;
}

const struct image_mirror *image_mirror(const struct image *image, const char *name) {
  struct image_mirror *mirror;
  HASH_FIND_STR(image->mirrors, name, mirror);
  return mirror;
}

const struct address *image_broker_address(const struct image *image, int32_t id,
                                           const char *listener_name) {
  const struct image_broker *broker = image_broker(image, id);
  for (size_t i = 0; broker && i < broker->endpoints.count; i++)
    if (text_equal(broker->endpoints.items[i].listener_name, listener_name))
      return &broker->endpoints.items[i].address;
  return NULL;
}

const struct properties *image_configs(const struct image *image, enum config_resource type,
                                       const char *name) {
  static const struct properties NONE = {0};
  if (type == RESOURCE_TOPIC) {
    const struct image_topic *topic = image_topic(image, name);
    return topic ? &topic->configs : &NONE;
  }
  struct image_resource *resources =
      type == RESOURCE_BROKER ? image->broker_configs : image->group_configs;
  struct image_resource *resource;
  HASH_FIND_STR(resources, name, resource);
  return resource ? &resource->configs : &NONE;
}

bool image_broker_is_live(const struct image *image, int32_t id) {
  const struct image_broker *broker = image_broker(image, id);
  return broker && !broker->fenced;
}

bool image_topic_is_mirroring(const struct image_topic *topic) {
  if (!topic->mirror_name)
    return false;
  for (int32_t i = 0; i < topic->partition_count; i++)
    if (topic->partitions[i].mirror.read_only)
      return true;
  return topic->mirror_desired != DESIRED_STOPPED;
}

bool image_mirror_is_running(const struct image *image, const char *name) {
  HASH_EACH (const struct image_topic, topic, image->topics)
    if (text_equal(topic->mirror_name, name) && topic->mirror_desired != DESIRED_STOPPED)
      return true;
  return false;
}

bool image_acl_is_copied(const struct image *image, const struct acl *acl) {
  HASH_EACH (const struct image_mirror, mirror, image->mirrors)
    if (acl_table_has(&mirror->acls, acl))
      return true;
  return false;
}
