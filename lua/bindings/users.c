/* The users that clients and the scenario can log in as. */
#include "broker/sasl/scram.h"
#include "lua/bindings/bindings.h"
#include "lua/bindings/values.h"
#include "sim/clients/user.h"

void script_users_free(struct script *script) {
  for (size_t i = 0; i < script->users.count; i++)
    sim_user_free(script->users.items[i]);
  free(script->users.items);
}

static struct sim_user *find_user(const struct script *script, const char *name) {
  for (size_t i = 0; i < script->users.count; i++)
    if (text_equal(sim_user_name(script->users.items[i]), name))
      return script->users.items[i];
  return NULL;
}

struct sim_user *field_user(lua_State *lua, int index) {
  const char *name = field_text(lua, index, "user");
  struct sim_user *user = find_user(script_of(lua), name);
  if (name && !user)
    sandbox_raise(lua, "no user is named '%s'; create_user makes one", name);
  return user;
}

static int native_set_password(lua_State *lua) {
  struct script *script = script_of(lua);
  const struct sim_cluster *cluster = argument_cluster(lua, 1);
  const char *name = luaL_checkstring(lua, 2), *password = luaL_checkstring(lua, 3);
  struct sim_user *user = find_user(script, name);
  if (!user)
    user = *VECTOR_PUSH(&script->users) = sim_user_new(name, password);
  sim_user_set_password(user, cluster, password);
  return 0;
}

static int native_salt_password(lua_State *lua) {
  struct scram_key key = scram_salt_password(SIM_USER_MECHANISM, luaL_checkstring(lua, 1),
                                             argument_bytes(lua, 2), argument_i32(lua, 3));
  lua_pushlstring(lua, (const char *)key.bytes, key.size);
  return 1;
}

const luaL_Reg user_functions[] = {
    {"set_password", native_set_password},
    {"salt_password", native_salt_password},
    {0},
};
