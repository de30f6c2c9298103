#include "lua/bytecode.h"

#include <lauxlib.h>

#include "broker/base/buffer.h"
#include "broker/base/memory.h"
#include "broker/base/text.h"

struct chunk {
  char *name;
  struct buffer text;
  struct buffer code;
};

static VECTOR(struct chunk) chunks;

static int append(lua_State *lua, const void *data, size_t size, void *code) {
  buffer_put(code, data, size);
  return 0;
}

/* In a state of its own: the compiler makes tables, which in a run's state would take serial
 * numbers, and so make the first run of a process differ from later ones. */
static struct buffer compile(const char *chunk_name, struct bytes text) {
  struct buffer code = {0};
  lua_State *lua = luaL_newstate();
  if (!lua)
    return code;
  if (luaL_loadbufferx(lua, (const char *)text.data, text.size, chunk_name, "t") == LUA_OK)
    lua_dump(lua, append, &code, false);
  lua_close(lua);
  return code;
}

struct bytes bytecode_of(const char *chunk_name, struct bytes text) {
  for (size_t i = 0; i < chunks.count; i++) {
    const struct chunk *chunk = &chunks.items[i];
    if (bytes_equal(buffer_bytes(&chunk->text), text) && text_equal(chunk->name, chunk_name))
      return buffer_bytes(&chunk->code);
  }
  struct chunk chunk = {text_copy(chunk_name), .code = compile(chunk_name, text)};
  buffer_put(&chunk.text, text.data, text.size);
  *VECTOR_PUSH(&chunks) = chunk;
  return buffer_bytes(&chunk.code);
}
