#include "tests/unit/wire/random_message.h"

#include "tests/unit/test.h"

enum { MAX_ITEMS = 3 };

static void fill_value(struct message_maker *maker, const struct wire_field *field, int16_t version,
                       void *value) {
  if (field->kind == WIRE_STRUCT)
    memcpy(value, random_message(maker, field->type, version), field->item_size);
  else if (!field->is_array && version >= field->nullable_from &&
           test_random(&maker->seed) % 4 == 0)
    memset(value, 0, field->item_size);
  else
    maker->fill(maker, field, value);
}

void *random_message(struct message_maker *maker, const struct wire_type *type, int16_t version) {
  void *message = wire_new(&maker->arena, type, 1);
  for (size_t i = 0; i < type->field_count; i++) {
    const struct wire_field *field = &type->fields[i];
    if (version < field->min_version || version > field->max_version)
      continue;
    if (field->is_array) {
      int64_t count = test_between(&maker->seed, version >= field->nullable_from ? WIRE_NULL : 0,
                                   field->is_optional ? 1 : MAX_ITEMS);
      uint8_t *room = arena_zeroed(&maker->arena, (size_t)MAX_ITEMS * field->item_size);
      wire_field_set_items(field, message, (struct wire_items){room, (int32_t)count});
    }
    struct wire_items items = wire_field_items(field, message);
    for (int32_t k = 0; k < items.count; k++)
      fill_value(maker, field, version, items.first + (size_t)k * field->item_size);
  }
  return message;
}
