/* Framing and applying records: all that builds, changes and frees an image. */
#include "broker/metadata/records.h"

#include <inttypes.h>

#include "broker/base/text.h"
#include "broker/metadata/holds.h"
#include "broker/metadata/scram_users.h"
#include "broker/wire/messages/access.h"

enum { FRAME_VERSION = 1 };

/* ---- Freeing ---- */

static void free_broker(struct image_broker *broker) {
  for (size_t i = 0; i < broker->endpoints.count; i++)
    free(broker->endpoints.items[i].listener_name);
  free(broker->endpoints.items);
  free(broker->rack);
  free(broker);
}

static void free_topic(struct image_topic *topic) {
  for (int32_t i = 0; i < topic->partition_count; i++)
    free(topic->partitions[i].mirror.cuts.items);
  free(topic->partitions);
  holds_free(topic);
  properties_free(&topic->configs);
  properties_free(&topic->copied_configs);
  free(topic->mirror_name);
  free(topic->metric_name);
  free(topic->name);
  free(topic);
}

static void free_mirror(struct image_mirror *mirror) {
  properties_free(&mirror->configs);
  acl_table_free(&mirror->acls);
  free(mirror->name);
  free(mirror);
}

static void free_resource(struct image_resource *resource) {
  properties_free(&resource->configs);
  free(resource->name);
  free(resource);
}

void image_free(struct image *image) {
  HASH_CLEAR(by_id, image->topics_by_id);
  HASH_CLEAR(by_metric_name, image->topics_by_metric_name);
  HASH_RELEASE(struct image_topic, image->topics, free_topic);
  HASH_RELEASE(struct image_broker, image->brokers, free_broker);
  HASH_RELEASE(struct image_mirror, image->mirrors, free_mirror);
  scram_users_free(image);
  acl_table_free(&image->acls);
  quota_table_free(&image->quotas);
  HASH_RELEASE(struct image_resource, image->broker_configs, free_resource);
  HASH_RELEASE(struct image_resource, image->group_configs, free_resource);
  free(image->cluster_id);
  *image = (struct image){0};
}

/* ---- Applying. Each returns NULL, or why the record does not fit. ---- */

static const char NO_SUCH_TOPIC[] = "its topic does not exist";
static const char NO_SUCH_PARTITION[] = "its partition does not exist";

static struct image_topic *topic_to_change(struct image *image, struct uuid id) {
  return (struct image_topic *)image_topic_by_id(image, id);
}

static void note_topic(struct image_changes *changes, struct uuid id, int32_t partition) {
  *VECTOR_PUSH(&changes->topics) = (struct topic_change){id, partition};
}

static const char *apply_cluster(struct image *image, const void *body,
                                 struct image_changes *changes) {
  const struct cluster_record *record = body;
  text_replace(&image->cluster_id, record->cluster_id);
  return NULL;
}

static const char *apply_removed_epochs(struct image *image, const void *body,
                                        struct image_changes *changes) {
  const struct removed_epochs_record *record = body;
  image->unused_leader_epoch = record->unused_leader_epoch;
  return NULL;
}

static const char *apply_producer_ids(struct image *image, const void *body,
                                      struct image_changes *changes) {
  const struct producer_ids_record *record = body;
  image->next_producer_id = record->next_producer_id;
  return NULL;
}

static int compare_brokers(const struct image_broker *a, const struct image_broker *b) {
  return (a->id > b->id) - (a->id < b->id);
}

static const char *apply_broker(struct image *image, const void *body,
                                struct image_changes *changes) {
  const struct broker_record *record = body;
  struct image_broker *broker = NEW(struct image_broker);
  broker->id = record->broker_id;
  broker->epoch = record->broker_epoch;
  broker->incarnation = record->incarnation_id;
  broker->fenced = record->fenced;
  broker->rack = text_copy(record->rack);
  for (int32_t i = 0; i < record->endpoints_count; i++) {
    const struct broker_record_endpoint *from = &record->endpoints[i];
    struct image_endpoint *endpoint = VECTOR_PUSH(&broker->endpoints);
    *endpoint = (struct image_endpoint){.listener_name = text_copy(from->listener_name)};
    if (!address_set(&endpoint->address, from->host, from->port)) {
      free_broker(broker);
      return "an endpoint is no valid address";
    }
  }
  struct image_broker *old = (struct image_broker *)image_broker(image, broker->id);
  if (old) {
    HASH_DEL(image->brokers, old);
    free_broker(old);
  }
  HASH_ADD_INORDER(hh, image->brokers, id, sizeof broker->id, broker, compare_brokers);
  changes->brokers = true;
  return NULL;
}

static const char *apply_unregister_broker(struct image *image, const void *body,
                                           struct image_changes *changes) {
  const struct unregister_broker_record *record = body;
  struct image_broker *broker = (struct image_broker *)image_broker(image, record->broker_id);
  if (!broker)
    return "its broker is not registered";
  HASH_DEL(image->brokers, broker);
  free_broker(broker);
  changes->brokers = true;
  return NULL;
}

static const char *apply_topic(struct image *image, const void *body,
                               struct image_changes *changes) {
  const struct topic_record *record = body;
  if (image_topic(image, record->name) || image_topic_by_id(image, record->topic_id))
    return "a topic of its name or id exists";
  if (topic_name_check(record->name, NULL))
    return "its name is not legal";
  struct image_topic *topic = NEW(struct image_topic);
  topic->name = text_copy(record->name);
  topic->metric_name = topic_metric_name(record->name);
  topic->id = record->topic_id;
  HASH_ADD_KEYPTR(hh, image->topics, topic->name, strlen(topic->name), topic);
  HASH_ADD(by_id, image->topics_by_id, id, sizeof topic->id, topic);
  HASH_ADD_KEYPTR(by_metric_name, image->topics_by_metric_name, topic->metric_name,
                  strlen(topic->metric_name), topic);
  note_topic(changes, topic->id, WHOLE_TOPIC);
  return NULL;
}

static const char *apply_remove_topic(struct image *image, const void *body,
                                      struct image_changes *changes) {
  const struct remove_topic_record *record = body;
  struct image_topic *topic = topic_to_change(image, record->topic_id);
  if (!topic)
    return NO_SUCH_TOPIC;
  note_topic(changes, topic->id, WHOLE_TOPIC);
  for (int32_t i = 0; i < topic->partition_count; i++)
    image->unused_leader_epoch = max_i32(
        image->unused_leader_epoch, min_i32(topic->partitions[i].leader_epoch, INT32_MAX - 1) + 1);
  HASH_DELETE(hh, image->topics, topic);
  HASH_DELETE(by_id, image->topics_by_id, topic);
  HASH_DELETE(by_metric_name, image->topics_by_metric_name, topic);
  free_topic(topic);
  return NULL;
}

/* The array's capacity is its count rounded up to a power of two. */
static void add_partition(struct image_topic *topic) {
  size_t count = (size_t)topic->partition_count++;
  if ((count & (count - 1)) == 0)
    topic->partitions =
        memory_resize(topic->partitions, max_size(1, count * 2), sizeof *topic->partitions);
  topic->partitions[count].mirror =
      (struct image_partition_mirror){.start_epoch = -1, .last_cut_epoch = -1};
}

static const char *apply_partition(struct image *image, const void *body,
                                   struct image_changes *changes) {
  const struct partition_record *record = body;
  struct image_topic *topic = topic_to_change(image, record->topic_id);
  int32_t index = record->partition_index;
  if (!topic)
    return NO_SUCH_TOPIC;
  if (index < 0 || index > topic->partition_count)
    return NO_SUCH_PARTITION;
  struct image_partition partition = {
      .leader = record->leader,
      .last_leader = record->last_leader,
      .leader_epoch = record->leader_epoch,
      .leader_since_epoch = record->leader_since_epoch,
      .partition_epoch = record->partition_epoch,
  };
  if (!node_list_from(&partition.replicas, record->replicas, record->replicas_count) ||
      !node_list_from(&partition.isr, record->isr, record->isr_count) ||
      !node_list_from(&partition.elr, record->elr, record->elr_count) ||
      !node_list_from(&partition.adding, record->adding_replicas, record->adding_replicas_count) ||
      !node_list_from(&partition.removing, record->removing_replicas,
                      record->removing_replicas_count) ||
      !node_list_from(&partition.last_known_elr, record->last_known_elr,
                      record->last_known_elr_count))
    return "a list of replicas is too long or names one twice";
  if (index == topic->partition_count)
    add_partition(topic);
  partition.mirror = topic->partitions[index].mirror;
  topic->partitions[index] = partition;
  note_topic(changes, topic->id, index);
  return NULL;
}

static void configure_resource(struct image_resource **resources,
                               const struct config_record *record) {
  struct image_resource *resource;
  HASH_FIND_STR(*resources, record->resource_name, resource);
  if (!resource) {
    resource = NEW(struct image_resource);
    resource->name = text_copy(record->resource_name);
    HASH_ADD_KEYPTR(hh, *resources, resource->name, strlen(resource->name), resource);
  }
  properties_set(&resource->configs, record->name, record->value);
  if (resource->configs.count == 0) {
    HASH_DEL(*resources, resource);
    free_resource(resource);
  }
}

static const char *apply_config(struct image *image, const void *body,
                                struct image_changes *changes) {
  const struct config_record *record = body;
  if (record->resource_type == RESOURCE_TOPIC) {
    struct image_topic *topic = (struct image_topic *)image_topic(image, record->resource_name);
    if (!topic)
      return NO_SUCH_TOPIC;
    properties_set(&topic->configs, record->name, record->value);
    properties_set(&topic->copied_configs, record->name, NULL);
    note_topic(changes, topic->id, WHOLE_TOPIC);
    return NULL;
  }
  if (record->resource_type == RESOURCE_BROKER || record->resource_type == RESOURCE_GROUP) {
    bool is_broker = record->resource_type == RESOURCE_BROKER;
    configure_resource(is_broker ? &image->broker_configs : &image->group_configs, record);
    changes->broker_configs |= is_broker;
    return NULL;
  }
  if (record->resource_type != RESOURCE_MIRROR)
    return "its type of resource is unknown";
  struct image_mirror *mirror = (struct image_mirror *)image_mirror(image, record->resource_name);
  if (!mirror)
    return "its mirror does not exist";
  properties_set(&mirror->configs, record->name, record->value);
  changes->mirrors = true;
  return NULL;
}

static const char *apply_copied_config(struct image *image, const void *body,
                                       struct image_changes *changes) {
  const struct copied_config_record *record = body;
  struct image_topic *topic = topic_to_change(image, record->topic_id);
  if (!topic)
    return NO_SUCH_TOPIC;
  properties_set(&topic->configs, record->name, record->value);
  properties_set(&topic->copied_configs, record->name, record->value);
  note_topic(changes, topic->id, WHOLE_TOPIC);
  return NULL;
}

static const char *apply_mirror(struct image *image, const void *body,
                                struct image_changes *changes) {
  const struct mirror_record *record = body;
  struct image_mirror *mirror = (struct image_mirror *)image_mirror(image, record->name);
  if (!mirror) {
    mirror = NEW(struct image_mirror);
    mirror->name = text_copy(record->name);
    HASH_ADD_KEYPTR(hh, image->mirrors, mirror->name, strlen(mirror->name), mirror);
  }
  mirror->request_id = record->request_id;
  mirror->sequence = record->sequence;
  mirror->was_sync = record->was_sync;
  mirror->discovers = record->discovers;
  mirror->is_paused = record->is_paused;
  mirror->copies_acls = record->copies_acls;
  changes->mirrors = true;
  return NULL;
}

static const char *apply_remove_mirror(struct image *image, const void *body,
                                       struct image_changes *changes) {
  const struct remove_mirror_record *record = body;
  struct image_mirror *mirror = (struct image_mirror *)image_mirror(image, record->name);
  if (!mirror)
    return "its mirror does not exist";
  HASH_DEL(image->mirrors, mirror);
  free_mirror(mirror);
  changes->mirrors = true;
  return NULL;
}

static const char *apply_mirror_topic(struct image *image, const void *body,
                                      struct image_changes *changes) {
  const struct mirror_topic_state_change_record *record = body;
  struct image_topic *topic = topic_to_change(image, record->topic_id);
  if (!topic)
    return NO_SUCH_TOPIC;
  if (record->desired_state < DESIRED_MIRRORING || record->desired_state > DESIRED_STOPPED ||
      record->promotion < PROMOTION_NONE || record->promotion > PROMOTION_DONE)
    return "its state is unknown";
  text_replace(&topic->mirror_name, record->mirror_name);
  topic->is_matched_by_name = record->is_matched_by_name;
  topic->promotion = (enum promotion)record->promotion;
  topic->promotion_sequence = record->promotion_sequence;
  topic->mirror_desired =
      topic->mirror_name ? (enum mirror_desired_state)record->desired_state : DESIRED_MIRRORING;
  note_topic(changes, topic->id, WHOLE_TOPIC);
  return NULL;
}

static struct replaced_tail replaced_by(const struct mirror_partition_record_cut *cut) {
  int32_t count = min_i32(cut->replaced_epochs_count, cut->replaced_ends_count);
  struct replaced_tail tail = {.offset = cut->replaced_offset};
  for (; tail.count < min_i32(count, MAX_REPLACED_EPOCHS); tail.count++) {
    tail.epochs[tail.count] = cut->replaced_epochs[tail.count];
    tail.ends[tail.count] = cut->replaced_ends[tail.count];
  }
  return tail;
}

static const char *apply_mirror_partition(struct image *image, const void *body,
                                          struct image_changes *changes) {
  const struct mirror_partition_record *record = body;
  struct image_topic *topic = topic_to_change(image, record->topic_id);
  if (!image_partition(topic, record->partition_index))
    return NO_SUCH_PARTITION;
  struct image_partition_mirror *mirror = &topic->partitions[record->partition_index].mirror;
  mirror->read_only = record->read_only;
  mirror->aligned = record->aligned;
  mirror->start_epoch = record->start_epoch;
  mirror->last_cut_epoch = record->last_cut_epoch;
  mirror->pruned_cut_epoch = record->pruned_cut_epoch;
  mirror->recovery_count = record->recovery_count;
  mirror->consent_offset = record->consent_offset;
  mirror->consent_end_offset = record->consent_end_offset;
  mirror->cuts.count = 0;
  for (int32_t i = 0; i < record->cuts_count; i++) {
    const struct mirror_partition_record_cut *cut = &record->cuts[i];
    struct salvage_order salvage = {cut->salvage_start, cut->salvage_end, cut->salvage_epoch};
    *VECTOR_PUSH(&mirror->cuts) = (struct mirror_cut){
        cut->leader_epoch, cut->offset,         cut->last_epoch, cut->limits_commits,
        replaced_by(cut),  cut->reopened_count, salvage};
  }
  note_topic(changes, topic->id, record->partition_index);
  return NULL;
}

static const char *apply_acl(struct image *image, const void *body, struct image_changes *changes) {
  const struct acl_record *record = body;
  if (acl_check(&record->acl, NULL))
    return "its ACL is not valid";
  if (record->removes)
    acl_table_remove(&image->acls, &record->acl);
  else
    acl_table_add(&image->acls, &record->acl);
  HASH_EACH (struct image_mirror, mirror, image->mirrors)
    acl_table_remove(&mirror->acls, &record->acl);
  return NULL;
}

static const char *apply_mirror_acl(struct image *image, const void *body,
                                    struct image_changes *changes) {
  const struct mirror_acl_record *record = body;
  struct image_mirror *mirror = (struct image_mirror *)image_mirror(image, record->mirror_name);
  if (!mirror || acl_check(&record->acl, NULL))
    return "its mirror does not exist, or its ACL is not valid";
  if (!record->removes) {
    acl_table_add(&mirror->acls, &record->acl);
    acl_table_add(&image->acls, &record->acl);
    return NULL;
  }
  acl_table_remove(&mirror->acls, &record->acl);
  if (!image_acl_is_copied(image, &record->acl))
    acl_table_remove(&image->acls, &record->acl);
  return NULL;
}

static const char *apply_client_quota(struct image *image, const void *body,
                                      struct image_changes *changes) {
  const struct client_quota_record *record = body;
  double limits[QUOTA_KIND_COUNT] = {0};
  for (int32_t i = 0; i < min_i32(record->limits_count, QUOTA_KIND_COUNT); i++)
    limits[i] = record->limits[i];
  quota_table_set(&image->quotas,
                  (struct quota_entity){{record->user, record->client_id, record->ip}}, limits);
  return NULL;
}

/* ---- The kinds of record ---- */

/* The numbers are stored. They stay clear of Kafka's, whose records have other fields. */
static const struct record_kind {
  uint64_t number;
  const struct wire_type *type;
  const char *(*apply)(struct image *image, const void *body, struct image_changes *changes);
} KINDS[] = {
    {100, &cluster_record_type, apply_cluster},
    {101, &producer_ids_record_type, apply_producer_ids},
    {102, &broker_record_type, apply_broker},
    {103, &topic_record_type, apply_topic},
    {104, &remove_topic_record_type, apply_remove_topic},
    {105, &partition_record_type, apply_partition},
    {106, &config_record_type, apply_config},
    {107, &mirror_record_type, apply_mirror},
    {108, &mirror_topic_state_change_record_type, apply_mirror_topic},
    {109, &mirror_partition_record_type, apply_mirror_partition},
    {110, &removed_epochs_record_type, apply_removed_epochs},
    {111, &unregister_broker_record_type, apply_unregister_broker},
    {112, &remove_mirror_record_type, apply_remove_mirror},
    {113, &mirror_holds_record_type, holds_apply},
    {120, &acl_record_type, apply_acl},
    {121, &client_quota_record_type, apply_client_quota},
    {122, &mirror_acl_record_type, apply_mirror_acl},
    {123, &copied_config_record_type, apply_copied_config},
    {130, &scram_credential_record_type, scram_users_apply},
};

static const struct record_kind *kind_of_type(const struct wire_type *type) {
  for (size_t i = 0; i < COUNT_OF(KINDS); i++)
    if (KINDS[i].type == type)
      return &KINDS[i];
  UNREACHABLE();
}

static const struct wire_type *type_of_number(uint64_t number) {
  for (size_t i = 0; i < COUNT_OF(KINDS); i++)
    if (KINDS[i].number == number)
      return KINDS[i].type;
  return NULL;
}

void metadata_record_encode(struct metadata_record record, struct buffer *value) {
  buffer_put_uvarint(value, FRAME_VERSION);
  buffer_put_uvarint(value, kind_of_type(record.type)->number);
  buffer_put_uvarint(value, (uint64_t)record.type->max_version);
  wire_encode(record.type, record.type->max_version, record.body, value);
}

error_code metadata_record_decode(struct bytes value, struct arena *arena,
                                  struct metadata_record *record, struct error *error) {
  struct reader reader = reader_of(value);
  uint64_t frame_version = reader_uvarint(&reader);
  uint64_t number = reader_uvarint(&reader);
  uint64_t version = reader_uvarint(&reader);
  if (reader.failed)
    return error_set(error, ERR_CORRUPT_MESSAGE, "a metadata record is cut short");
  const struct wire_type *type = type_of_number(number);
  if (frame_version != FRAME_VERSION || !type || version > (uint64_t)type->max_version)
    return error_set(error, ERR_UNSUPPORTED_DATA_FORMAT,
                     "a metadata record of type %" PRIu64 ", version %" PRIu64
                     " and frame version %" PRIu64 " is unknown: was it written by a newer broker?",
                     number, version, frame_version);
  struct bytes fields = {reader.cursor, reader.remaining};
  *record = (struct metadata_record){type, wire_decode(type, (int16_t)version, fields, arena)};
  if (!record->body)
    return error_set(error, ERR_CORRUPT_MESSAGE, "a %s is malformed", type->name);
  return ERR_NONE;
}

error_code image_apply(struct image *image, struct metadata_record record,
                       struct image_changes *changes, struct error *error) {
  struct image_changes ignored = {0};
  const char *misfit =
      kind_of_type(record.type)->apply(image, record.body, changes ? changes : &ignored);
  free(ignored.topics.items);
  if (misfit)
    return error_set(error, ERR_CORRUPT_MESSAGE, "a %s cannot be applied: %s", record.type->name,
                     misfit);
  return ERR_NONE;
}
