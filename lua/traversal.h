/* `pairs` and `next` in an order that no address or hash seed decides: integers, other numbers,
 * strings and booleans, each ascending, and then objects, oldest first. */
#pragma once

#include "lua/sandbox.h"

int traversal_pairs(lua_State *lua);

/* Each call looks at the whole table, so `pairs` is the faster way through a large one. */
int traversal_next(lua_State *lua);
