#include "broker/metadata/quotas.h"

#include "broker/base/memory.h"
#include "broker/base/text.h"
#include "broker/wire/messages/access.h"

const char *quota_dimension_name(enum quota_dimension dimension) {
  static const char *const NAMES[QUOTA_DIMENSION_COUNT] = {"user", "client-id", "ip"};
  return NAMES[dimension];
}

const char *quota_kind_name(enum quota_kind kind) {
  static const char *const NAMES[QUOTA_KIND_COUNT] = {
      "producer_byte_rate", "consumer_byte_rate", "request_percentage", "controller_mutation_rate",
      "connection_creation_rate"};
  return NAMES[kind];
}

enum quota_dimension quota_dimension_of(const char *name) {
  enum quota_dimension dimension = 0;
  while (dimension < QUOTA_DIMENSION_COUNT && !text_equal(name, quota_dimension_name(dimension)))
    dimension++;
  return dimension;
}

enum quota_kind quota_kind_of(const char *name) {
  enum quota_kind kind = 0;
  while (kind < QUOTA_KIND_COUNT && !text_equal(name, quota_kind_name(kind)))
    kind++;
  return kind;
}

/* For each dimension, whether it has a name, and then that with its NUL. */
void quota_entity_key(struct quota_entity entity, struct buffer *key) {
  key->size = 0;
  for (size_t i = 0; i < QUOTA_DIMENSION_COUNT; i++) {
    buffer_put_i8(key, (int8_t)(entity.names[i] != NULL));
    if (entity.names[i])
      buffer_put(key, entity.names[i], strlen(entity.names[i]) + 1);
  }
}

static struct quota_entity entity_of_key(const struct buffer *key) {
  struct quota_entity entity = {0};
  const char *cursor = (const char *)key->data;
  for (size_t i = 0; i < QUOTA_DIMENSION_COUNT; i++) {
    if (*cursor++) {
      entity.names[i] = cursor;
      cursor += strlen(cursor) + 1;
    }
  }
  return entity;
}

const struct quota *quota_table_find(const struct quota_table *table, struct quota_entity entity,
                                     struct buffer *scratch) {
  struct quota *quota;
  quota_entity_key(entity, scratch);
  HASH_FIND(hh, table->quotas, scratch->data, scratch->size, quota);
  return quota;
}

static void free_quota(struct quota *quota) {
  buffer_free(&quota->key);
  free(quota);
}

void quota_table_set(struct quota_table *table, struct quota_entity entity,
                     const double limits[QUOTA_KIND_COUNT]) {
  struct buffer key = {0};
  struct quota *quota = (struct quota *)quota_table_find(table, entity, &key);
  if (quota) {
    buffer_free(&key);
  } else {
    quota = NEW(struct quota);
    *quota = (struct quota){.entity = entity_of_key(&key), .key = key};
    HASH_ADD_KEYPTR(hh, table->quotas, key.data, key.size, quota);
  }
  bool has_limits = false;
  for (size_t kind = 0; kind < QUOTA_KIND_COUNT; kind++) {
    table->counts[kind] -= quota->limits[kind] > 0;
    table->counts[kind] += limits[kind] > 0;
    quota->limits[kind] = limits[kind];
    has_limits |= limits[kind] > 0;
  }
  if (!has_limits) {
    HASH_DEL(table->quotas, quota);
    free_quota(quota);
  }
}

void quota_table_free(struct quota_table *table) {
  HASH_RELEASE(struct quota, table->quotas, free_quota);
  *table = (struct quota_table){0};
}

void quota_to_record(struct quota_entity entity, const double limits[QUOTA_KIND_COUNT],
                     struct client_quota_record *record) {
  *record =
      (struct client_quota_record){entity.names[QUOTA_USER], entity.names[QUOTA_CLIENT_ID],
                                   entity.names[QUOTA_IP], (double *)limits, QUOTA_KIND_COUNT};
}
