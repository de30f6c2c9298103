/* The limits that are set on users, client ids and addresses. A zeroed table is empty. */
#pragma once

#include "broker/base/buffer.h"
#include "broker/base/containers.h"

/* Both enums' orders are stored. */
enum quota_dimension { QUOTA_USER, QUOTA_CLIENT_ID, QUOTA_IP, QUOTA_DIMENSION_COUNT };

enum quota_kind {
  QUOTA_PRODUCED_BYTES,
  QUOTA_FETCHED_BYTES,
  QUOTA_REQUEST_TIME,
  QUOTA_MUTATIONS,
  QUOTA_CONNECTIONS,
  QUOTA_KIND_COUNT
};

/* Kafka's names, such as "client-id" and "producer_byte_rate". */
const char *quota_dimension_name(enum quota_dimension dimension);
const char *quota_kind_name(enum quota_kind kind);

/* Each gives the enum's count for a name that is unknown. */
enum quota_dimension quota_dimension_of(const char *name);
enum quota_kind quota_kind_of(const char *name);

/* Kafka refuses empty names, so that one is free to stand for "whoever has no quota of its own". */
#define QUOTA_DEFAULT ""

struct quota_entity {
  const char *names[QUOTA_DIMENSION_COUNT]; /* NULL for a dimension that is no part of it */
};

struct quota {
  struct quota_entity entity;      /* points into the key */
  double limits[QUOTA_KIND_COUNT]; /* a second; 0 for none */
  struct buffer key;
  UT_hash_handle hh;
};

struct quota_table {
  struct quota *quotas;
  size_t counts[QUOTA_KIND_COUNT]; /* of the quotas that limit each */
};

void quota_table_free(struct quota_table *table);

/* Replaces the buffer's contents with bytes that no other entity has. */
void quota_entity_key(struct quota_entity entity, struct buffer *key);

/* NULL if it has none. The buffer is for the function's own use. */
const struct quota *quota_table_find(const struct quota_table *table, struct quota_entity entity,
                                     struct buffer *scratch);

/* Replaces all of the entity's limits. With none left, it is forgotten. */
void quota_table_set(struct quota_table *table, struct quota_entity entity,
                     const double limits[QUOTA_KIND_COUNT]);

struct client_quota_record;

/* Fills a record, which borrows from the arguments. */
void quota_to_record(struct quota_entity entity, const double limits[QUOTA_KIND_COUNT],
                     struct client_quota_record *record);
