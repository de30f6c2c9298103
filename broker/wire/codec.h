/* Kafka's messages as C structs. The build generates them from broker/wire/schema/, one header a
 * schema file: "broker/wire/messages/records.h" and so on. generator/parse.lua has the notation.
 *
 *   schema       C                                  null
 *   string       const char *                       NULL
 *   raw_string   struct bytes (may hold NULs)       data == NULL
 *   bytes        struct bytes                       data == NULL
 *   records      struct wire_records                never written
 *   T? (struct)  T *name; int32_t name_count        count == 0, and otherwise it is 1
 *   []T          T *name; int32_t name_count        count == WIRE_NULL
 *
 * Null in a field that cannot be null is written as empty. A field that a version lacks is not
 * written, and is read as its default. Many defaults are -1, so start each struct from its
 * `NAME_default` or WIRE_NEW unless you set all such fields. */
#pragma once

#include "broker/base/arena.h"
#include "broker/base/error.h"
#include "broker/base/packet.h"
#include "broker/base/reader.h"
#include "broker/base/uuid.h"

enum { WIRE_NULL = -1, WIRE_MAX_ARRAY_COUNT = 1 << 20 };

/* Decoding sets `bytes`. Encoding writes `slice` if it has a file, and `bytes` otherwise. */
struct wire_records {
  struct bytes bytes;
  struct file_slice slice;
};

enum wire_kind {
  WIRE_BOOL,
  WIRE_I8,
  WIRE_I16,
  WIRE_U16,
  WIRE_I32,
  WIRE_I64,
  WIRE_F64,
  WIRE_UUID,
  WIRE_STRING,
  WIRE_RAW_STRING,
  WIRE_BYTES,
  WIRE_RECORDS,
  WIRE_STRUCT,
};

/* For code that treats all messages alike: copying, printing, Lua. */
struct wire_field {
  const char *name;
  const struct wire_type *type; /* of a WIRE_STRUCT */
  enum wire_kind kind;
  uint16_t offset;
  uint16_t count_offset; /* of an array */
  uint16_t item_size;
  int16_t min_version;
  int16_t max_version;
  int16_t nullable_from; /* INT16_MAX if never */
  bool is_array;
  bool is_optional; /* an array of at most one struct */
};

struct wire_type {
  const char *name;
  size_t size;
  const void *defaults;
  const struct wire_field *fields;
  size_t field_count;
  /* The rest is set only for a whole message. */
  int16_t min_version;
  int16_t max_version;
  void (*encode)(struct packet *packet, const void *message, int16_t version);
  void (*decode)(struct reader *reader, struct arena *arena, void *message, int16_t version);
};

struct wire_api {
  const char *name;
  int16_t key;
  int16_t min_version;
  int16_t max_version;
  int16_t advertised_min_version;
  int16_t flexible_from; /* INT16_MAX if never */
  bool is_internal;      /* advertised only to our own clients */
  const struct wire_type *request;
  const struct wire_type *response;
  int16_t throttle_offset; /* of throttle_time_ms in the response's struct, or -1 */
};

/* Every API in the schema, ending with NULL. */
extern const struct wire_api *const wire_apis[];

/* NULL for a key that the schema lacks. */
const struct wire_api *wire_api_of_key(int16_t key);

/* `count` structs, each set to its defaults: WIRE_NEW(arena, fetch_request_topic, 2). */
#define WIRE_NEW(arena, name, count) ((struct name *)wire_new(arena, &name##_type, (size_t)(count)))
void *wire_new(struct arena *arena, const struct wire_type *type, size_t count);

/* Appends a message that holds no file slice. */
void wire_encode(const struct wire_type *type, int16_t version, const void *message,
                 struct buffer *buffer);

/* Strings and arrays come from the arena, and bytes and records are borrowed from the input.
 * Returns NULL if the version is not the type's or the input is malformed. Like Kafka, it ignores
 * bytes after the message. */
void *wire_decode(const struct wire_type *type, int16_t version, struct bytes input,
                  struct arena *arena);

/* A copy that borrows nothing but file slices. */
void *wire_copy(const struct wire_type *type, const void *message, struct arena *arena);

/* Appends the fields that the version has, on one line, with secrets hidden. */
void wire_print(const struct wire_type *type, int16_t version, const void *message,
                struct buffer *text);

/* A field's values: its array's items, or itself as the only one. */
struct wire_items {
  uint8_t *first;
  int32_t count;
};

static inline struct wire_items wire_field_items(const struct wire_field *field,
                                                 const void *owner) {
  uint8_t *base = (uint8_t *)owner;
  if (!field->is_array)
    return (struct wire_items){base + field->offset, 1};
  struct wire_items items;
  memcpy(&items.first, base + field->offset, sizeof items.first);
  memcpy(&items.count, base + field->count_offset, sizeof items.count);
  return items;
}

static inline void wire_field_set_items(const struct wire_field *field, void *owner,
                                        struct wire_items items) {
  memcpy((uint8_t *)owner + field->offset, &items.first, sizeof items.first);
  memcpy((uint8_t *)owner + field->count_offset, &items.count, sizeof items.count);
}
