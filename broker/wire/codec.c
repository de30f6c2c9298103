#include "broker/wire/codec.h"

#include "broker/base/assert.h"

void *wire_new(struct arena *arena, const struct wire_type *type, size_t count) {
  uint8_t *items = arena_allocate(arena, type->size * count);
  for (size_t i = 0; i < count; i++)
    memcpy(items + i * type->size, type->defaults, type->size);
  return items;
}

void wire_encode(const struct wire_type *type, int16_t version, const void *message,
                 struct buffer *buffer) {
  ASSERT(version >= type->min_version && version <= type->max_version);
  struct packet packet = {.buffer = *buffer};
  type->encode(&packet, message, version);
  ASSERT(!packet.slices.items);
  *buffer = packet.buffer;
}

void *wire_decode(const struct wire_type *type, int16_t version, struct bytes input,
                  struct arena *arena) {
  if (version < type->min_version || version > type->max_version)
    return NULL;
  struct reader reader = reader_of(input);
  void *message = arena_allocate(arena, type->size);
  type->decode(&reader, arena, message, version);
  return reader.failed ? NULL : message;
}

static void own_fields(const struct wire_type *type, void *message, struct arena *arena);

static void own_value(const struct wire_field *field, void *value, struct arena *arena) {
  switch (field->kind) {
  case WIRE_STRING:
    *(const char **)value = arena_text(arena, *(const char **)value);
    break;
  case WIRE_RAW_STRING:
  case WIRE_BYTES:
  case WIRE_RECORDS: /* begins with its bytes */
    *(struct bytes *)value = arena_bytes(arena, *(struct bytes *)value);
    break;
  case WIRE_STRUCT:
    own_fields(field->type, value, arena);
    break;
  default:
    break;
  }
}

/* Replaces all that a shallow copy borrows. */
static void own_fields(const struct wire_type *type, void *message, struct arena *arena) {
  for (size_t i = 0; i < type->field_count; i++) {
    const struct wire_field *field = &type->fields[i];
    struct wire_items items = wire_field_items(field, message);
    if (field->is_array && items.count > 0) {
      size_t size = (size_t)items.count * field->item_size;
      items.first = memcpy(arena_allocate(arena, size), items.first, size);
      wire_field_set_items(field, message, items);
    }
    for (int32_t k = 0; k < items.count; k++)
      own_value(field, items.first + (size_t)k * field->item_size, arena);
  }
}

void *wire_copy(const struct wire_type *type, const void *message, struct arena *arena) {
  void *copy = memcpy(arena_allocate(arena, type->size), message, type->size);
  own_fields(type, copy, arena);
  return copy;
}
