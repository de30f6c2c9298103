/* Kafka's messages as Lua tables, with the schema's field names. Arrays are lists, bytes and
 * records are strings, a uuid is its text, and null is nil. */
#pragma once

#include "broker/wire/codec.h"
#include "lua/sandbox.h"

/* Builds the message from the table at `index`. Fields left out get their defaults, and `false`
 * makes an array null. Raises an error for anything that the type cannot hold. */
void *wire_table_read(lua_State *lua, int index, const struct wire_type *type, struct arena *arena);

void wire_table_push(lua_State *lua, const struct wire_type *type, const void *message);
