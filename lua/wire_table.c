#include "lua/wire_table.h"

/* Enough for one level of nesting. */
enum { STACK_SLOTS = 4 };

static void read_struct(lua_State *lua, const struct wire_type *type, void *message,
                        struct arena *arena);

static _Noreturn void refuse(lua_State *lua, const struct wire_field *field, const char *wanted) {
  sandbox_raise(lua, "the request's field '%s' must be %s", field->name, wanted);
}

static void require_type(lua_State *lua, const struct wire_field *field, int type) {
  if (lua_type(lua, -1) != type)
    sandbox_raise(lua, "the request's field '%s' must be a %s, not a %s", field->name,
                  lua_typename(lua, type), luaL_typename(lua, -1));
}

static int64_t read_integer(lua_State *lua, const struct wire_field *field, int64_t low,
                            int64_t high) {
  require_type(lua, field, LUA_TNUMBER);
  int is_whole;
  int64_t value = lua_tointegerx(lua, -1, &is_whole);
  if (!is_whole || value < low || value > high)
    sandbox_raise(lua, "the request's field '%s' must be a whole number from %lld to %lld",
                  field->name, (long long)low, (long long)high);
  return value;
}

static struct bytes read_bytes(lua_State *lua, const struct wire_field *field,
                               struct arena *arena) {
  require_type(lua, field, LUA_TSTRING);
  struct bytes bytes;
  bytes.data = (const uint8_t *)lua_tolstring(lua, -1, &bytes.size);
  if (field->kind != WIRE_BYTES && field->kind != WIRE_RECORDS && bytes.size > INT16_MAX)
    refuse(lua, field, "shorter than 32 KiB");
  return arena_bytes(arena, bytes);
}

static const char *read_text(lua_State *lua, const struct wire_field *field, struct arena *arena) {
  require_type(lua, field, LUA_TSTRING);
  size_t size;
  const char *text = lua_tolstring(lua, -1, &size);
  if (size > INT16_MAX || strlen(text) != size)
    refuse(lua, field, "shorter than 32 KiB and free of zero bytes");
  return arena_text(arena, text);
}

/* The functions that read take their value from the top of the stack, and leave it there. */
static void read_item(lua_State *lua, const struct wire_field *field, void *item,
                      struct arena *arena) {
  switch (field->kind) {
  case WIRE_BOOL:
    require_type(lua, field, LUA_TBOOLEAN);
    *(bool *)item = lua_toboolean(lua, -1);
    break;
  case WIRE_I8:
    *(int8_t *)item = (int8_t)read_integer(lua, field, INT8_MIN, INT8_MAX);
    break;
  case WIRE_I16:
    *(int16_t *)item = (int16_t)read_integer(lua, field, INT16_MIN, INT16_MAX);
    break;
  case WIRE_U16:
    *(uint16_t *)item = (uint16_t)read_integer(lua, field, 0, UINT16_MAX);
    break;
  case WIRE_I32:
    *(int32_t *)item = (int32_t)read_integer(lua, field, INT32_MIN, INT32_MAX);
    break;
  case WIRE_I64:
    *(int64_t *)item = read_integer(lua, field, INT64_MIN, INT64_MAX);
    break;
  case WIRE_F64:
    require_type(lua, field, LUA_TNUMBER);
    *(double *)item = lua_tonumber(lua, -1);
    break;
  case WIRE_UUID:
    if (!uuid_parse(read_text(lua, field, arena), item))
      refuse(lua, field, "a uuid");
    break;
  case WIRE_STRING:
    *(const char **)item = read_text(lua, field, arena);
    break;
  case WIRE_RAW_STRING:
  case WIRE_BYTES:
    *(struct bytes *)item = read_bytes(lua, field, arena);
    break;
  case WIRE_RECORDS:
    *(struct wire_records *)item = (struct wire_records){.bytes = read_bytes(lua, field, arena)};
    break;
  case WIRE_STRUCT:
    require_type(lua, field, LUA_TTABLE);
    read_struct(lua, field->type, item, arena);
    break;
  }
}

static struct wire_items read_array(lua_State *lua, const struct wire_field *field,
                                    struct arena *arena) {
  if (!lua_toboolean(lua, -1))
    return (struct wire_items){NULL, WIRE_NULL};
  require_type(lua, field, LUA_TTABLE);
  size_t count = lua_rawlen(lua, -1);
  if (count > WIRE_MAX_ARRAY_COUNT)
    refuse(lua, field, "a shorter list");
  sandbox_charge(lua, (int64_t)count * field->item_size);
  uint8_t *first = field->kind == WIRE_STRUCT ? wire_new(arena, field->type, count)
                                              : arena_zeroed(arena, field->item_size * count);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(lua, -1, (lua_Integer)i + 1);
    read_item(lua, field, first + i * field->item_size, arena);
    lua_pop(lua, 1);
  }
  return (struct wire_items){first, (int32_t)count};
}

static size_t count_keys(lua_State *lua) {
  size_t count = 0;
  for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
    count++;
  return count;
}

static void read_struct(lua_State *lua, const struct wire_type *type, void *message,
                        struct arena *arena) {
  luaL_checkstack(lua, STACK_SLOTS, NULL);
  size_t read_count = 0;
  for (size_t i = 0; i < type->field_count; i++) {
    const struct wire_field *field = &type->fields[i];
    lua_pushstring(lua, field->name);
    if (lua_rawget(lua, -2) != LUA_TNIL) {
      read_count++;
      if (field->is_array)
        wire_field_set_items(field, message, read_array(lua, field, arena));
      else
        read_item(lua, field, wire_field_items(field, message).first, arena);
    }
    lua_pop(lua, 1);
  }
  if (read_count != count_keys(lua))
    sandbox_raise(lua, "the request has a field that %s lacks", type->name);
}

void *wire_table_read(lua_State *lua, int index, const struct wire_type *type,
                      struct arena *arena) {
  luaL_checktype(lua, index, LUA_TTABLE);
  void *message = wire_new(arena, type, 1);
  lua_pushvalue(lua, index);
  read_struct(lua, type, message, arena);
  lua_pop(lua, 1);
  return message;
}

static void push_bytes(lua_State *lua, struct bytes bytes) {
  if (bytes.data)
    lua_pushlstring(lua, (const char *)bytes.data, bytes.size);
  else
    lua_pushnil(lua);
}

static void push_item(lua_State *lua, const struct wire_field *field, const void *item) {
  switch (field->kind) {
  case WIRE_BOOL:
    lua_pushboolean(lua, *(const bool *)item);
    break;
  case WIRE_I8:
    lua_pushinteger(lua, *(const int8_t *)item);
    break;
  case WIRE_I16:
    lua_pushinteger(lua, *(const int16_t *)item);
    break;
  case WIRE_U16:
    lua_pushinteger(lua, *(const uint16_t *)item);
    break;
  case WIRE_I32:
    lua_pushinteger(lua, *(const int32_t *)item);
    break;
  case WIRE_I64:
    lua_pushinteger(lua, *(const int64_t *)item);
    break;
  case WIRE_F64:
    lua_pushnumber(lua, *(const double *)item);
    break;
  case WIRE_UUID:
    lua_pushstring(lua, uuid_format(*(const struct uuid *)item).text);
    break;
  case WIRE_STRING:
    lua_pushstring(lua, *(const char *const *)item);
    break;
  case WIRE_RAW_STRING:
  case WIRE_BYTES:
    push_bytes(lua, *(const struct bytes *)item);
    break;
  case WIRE_RECORDS:
    push_bytes(lua, ((const struct wire_records *)item)->bytes);
    break;
  case WIRE_STRUCT:
    wire_table_push(lua, field->type, item);
    break;
  }
}

static void push_array(lua_State *lua, const struct wire_field *field, struct wire_items items) {
  lua_createtable(lua, items.count, 0);
  for (int32_t i = 0; i < items.count; i++) {
    push_item(lua, field, items.first + (size_t)i * field->item_size);
    lua_rawseti(lua, -2, i + 1);
  }
}

void wire_table_push(lua_State *lua, const struct wire_type *type, const void *message) {
  luaL_checkstack(lua, STACK_SLOTS, NULL);
  lua_createtable(lua, 0, (int)type->field_count);
  for (size_t i = 0; i < type->field_count; i++) {
    const struct wire_field *field = &type->fields[i];
    struct wire_items items = wire_field_items(field, message);
    if (items.count == WIRE_NULL)
      continue;
    if (field->is_array)
      push_array(lua, field, items);
    else
      push_item(lua, field, items.first);
    lua_setfield(lua, -2, field->name);
  }
}
