#include "lua/traversal.h"

#include <stdlib.h>

struct key {
  enum { KEY_INTEGER, KEY_FLOAT, KEY_STRING, KEY_BOOLEAN, KEY_OBJECT } rank;
  union {
    lua_Integer integer; /* a boolean and an object's serial too */
    lua_Number number;
    struct bytes string;
  };
  lua_Integer found_at;
};

static struct key key_at(lua_State *lua, int index) {
  if (lua_isinteger(lua, index))
    return (struct key){KEY_INTEGER, .integer = lua_tointeger(lua, index)};
  if (lua_type(lua, index) == LUA_TNUMBER)
    return (struct key){KEY_FLOAT, .number = lua_tonumber(lua, index)};
  if (lua_isboolean(lua, index))
    return (struct key){KEY_BOOLEAN, .integer = lua_toboolean(lua, index)};
  if (lua_isstring(lua, index)) {
    struct key key = {.rank = KEY_STRING};
    key.string.data = (const uint8_t *)lua_tolstring(lua, index, &key.string.size);
    return key;
  }
  uint64_t serial = sandbox_serial(lua, index);
  if (serial == 0)
    sandbox_raise(lua, "a table with a library function as a key has no repeatable order");
  return (struct key){KEY_OBJECT, .integer = (lua_Integer)serial};
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_keys(const void *left, const void *right) {
  const struct key *a = left, *b = right;
  if (a->rank != b->rank)
    return COMPARE(a->rank, b->rank);
  if (a->rank == KEY_FLOAT)
    return COMPARE(a->number, b->number);
  if (a->rank != KEY_STRING)
    return COMPARE(a->integer, b->integer);
  int order = memcmp(a->string.data, b->string.data, min_size(a->string.size, b->string.size));
  return order ? order : COMPARE(a->string.size, b->string.size);
}

int traversal_next(lua_State *lua) {
  enum { TABLE = 1, PREVIOUS, LEAST };
  luaL_checktype(lua, TABLE, LUA_TTABLE);
  lua_settop(lua, PREVIOUS);
  lua_pushnil(lua);
  bool is_first = lua_isnil(lua, PREVIOUS);
  struct key previous = is_first ? (struct key){0} : key_at(lua, PREVIOUS), least = {0};
  int64_t count = 0;
  for (lua_pushnil(lua); lua_next(lua, TABLE); count++) {
    lua_pop(lua, 1);
    struct key key = key_at(lua, -1);
    if ((is_first || compare_keys(&key, &previous) > 0) &&
        (lua_isnil(lua, LEAST) || compare_keys(&key, &least) < 0)) {
      least = key;
      lua_copy(lua, -1, LEAST);
    }
  }
  sandbox_charge(lua, count);
  if (lua_isnil(lua, LEAST))
    return 1;
  lua_pushvalue(lua, LEAST);
  lua_rawget(lua, TABLE);
  return 2;
}

/* Pushes a list of the table's keys, in order. */
static void push_sorted_keys(lua_State *lua, int table) {
  lua_newtable(lua);
  int found = lua_gettop(lua);
  lua_Integer count = 0;
  for (lua_pushnil(lua); lua_next(lua, table);) {
    lua_copy(lua, -2, -1);
    lua_rawseti(lua, found, ++count);
  }
  sandbox_charge(lua, count);

  struct key *keys = lua_newuserdatauv(lua, sizeof *keys * (size_t)count, 0);
  for (lua_Integer i = 0; i < count; i++) {
    lua_rawgeti(lua, found, i + 1);
    keys[i] = key_at(lua, -1);
    keys[i].found_at = i + 1;
    lua_pop(lua, 1);
  }
  qsort(keys, (size_t)count, sizeof *keys, compare_keys);

  lua_createtable(lua, (int)count, 0);
  for (lua_Integer i = 0; i < count; i++) {
    lua_rawgeti(lua, found, keys[i].found_at);
    lua_rawseti(lua, -2, i + 1);
  }
  lua_replace(lua, found);
  lua_settop(lua, found);
}

/* Skips the keys that were cleared on the way. */
static int step_through_keys(lua_State *lua) {
  const int table = lua_upvalueindex(1), keys = lua_upvalueindex(2), taken = lua_upvalueindex(3);
  for (lua_Integer i = lua_tointeger(lua, taken) + 1; lua_rawgeti(lua, keys, i) != LUA_TNIL; i++) {
    lua_pushinteger(lua, i);
    lua_replace(lua, taken);
    lua_pushvalue(lua, -1);
    if (lua_rawget(lua, table) != LUA_TNIL)
      return 2;
    lua_pop(lua, 2);
  }
  return 1;
}

/* As step_through_keys(), with the keys as further upvalues. */
static int step_through_upvalues(lua_State *lua) {
  const int table = lua_upvalueindex(1), next = lua_upvalueindex(2);
  for (int i = (int)lua_tointeger(lua, next); !lua_isnone(lua, lua_upvalueindex(i)); i++) {
    lua_pushvalue(lua, lua_upvalueindex(i));
    lua_pushvalue(lua, -1);
    if (lua_rawget(lua, table) != LUA_TNIL) {
      lua_pushinteger(lua, i + 1);
      lua_replace(lua, next);
      return 2;
    }
    lua_pop(lua, 2);
  }
  lua_pushnil(lua);
  return 1;
}

/* Most tables are small, and their keys can be sorted on the stack with no allocation but the
 * iterator. Pushes nothing and returns false for a larger one. */
static bool push_short_iterator(lua_State *lua, int table) {
  enum { MAX_KEYS = 32, OTHER_UPVALUES = 2 };
  if (!lua_checkstack(lua, 2 * MAX_KEYS + LUA_MINSTACK))
    return false;
  struct key keys[MAX_KEYS];
  int top = lua_gettop(lua);
  int count = 0;
  for (lua_pushnil(lua); lua_next(lua, table); count++) {
    if (count == MAX_KEYS) {
      lua_settop(lua, top);
      return false;
    }
    lua_copy(lua, -2, -1);
    struct key key = key_at(lua, -1);
    key.found_at = top + 1 + count;
    int place = count;
    for (; place > 0 && compare_keys(&keys[place - 1], &key) > 0; place--)
      keys[place] = keys[place - 1];
    keys[place] = key;
  }
  sandbox_charge(lua, count);
  lua_pushvalue(lua, table);
  lua_pushinteger(lua, OTHER_UPVALUES + 1);
  for (int i = 0; i < count; i++)
    lua_pushvalue(lua, (int)keys[i].found_at);
  lua_pushcclosure(lua, step_through_upvalues, OTHER_UPVALUES + count);
  return true;
}

int traversal_pairs(lua_State *lua) {
  luaL_checkany(lua, 1);
  lua_settop(lua, 1);
  if (luaL_getmetafield(lua, 1, "__pairs") != LUA_TNIL) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 3);
    return 3;
  }
  luaL_checktype(lua, 1, LUA_TTABLE);
  if (!push_short_iterator(lua, 1)) {
    lua_pushvalue(lua, 1);
    push_sorted_keys(lua, 1);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, step_through_keys, 3);
  }
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}
