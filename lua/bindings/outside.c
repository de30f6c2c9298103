/* Real applications, which reach a served run. */
#include "sim/outside/outside.h"

#include "lua/bindings/bindings.h"
#include "lua/bindings/values.h"
#include "lua/task.h"

static struct outside *outside_of(lua_State *lua) {
  return script_of(lua)->run->outside;
}

static int native_is_served(lua_State *lua) {
  lua_pushboolean(lua, outside_is_served(outside_of(lua)));
  return 1;
}

static int native_declare_application(lua_State *lua) {
  struct outside_application_spec spec = {.name = luaL_checkstring(lua, 1)};
  spec.client_id = field_text(lua, 2, "client_id");
  spec.at = field(lua, 2, "at") ? argument_cluster(lua, -1) : NULL;
  spec.logs_in = field_flag(lua, 2, "login", false);
  const struct outside_application *application = outside_declare(outside_of(lua), &spec);
  if (!application)
    sandbox_raise(lua, "sim.application: there is one named '%s' already", spec.name);
  lua_pushinteger(lua, (lua_Integer)application->index);
  lua_pushinteger(lua, (lua_Integer)application->node->index);
  return 2;
}

static int native_application(lua_State *lua) {
  const struct outside *outside = outside_of(lua);
  const struct outside_application *application =
      outside_application(outside, argument_position(lua, 1, outside_application_count(outside)));
  lua_newtable(lua);
  set_integer(lua, "connections", application->open_connections);
  set_integer(lua, "requests", (int64_t)application->request_count);
  set_integer(lua, "responses", (int64_t)application->response_count);
  return 1;
}

static int native_set_switch(lua_State *lua) {
  struct outside_switch setting = {.cluster = argument_cluster(lua, 1)};
  setting.is_bootstrap_only = field_flag(lua, 2, "bootstrap_only", false);
  setting.keeps_connections = field_flag(lua, 2, "keep_connections", setting.is_bootstrap_only);
  outside_set_switch(outside_of(lua), setting);
  return 0;
}

static void wake(void *task) {
  task_wake(task, 0);
}

static int native_await_interrupt(lua_State *lua) {
  struct task *task = task_of(lua);
  outside_on_interrupt(outside_of(lua), wake, task);
  return task_block(task, NULL);
}

static int native_end_serving(lua_State *lua) {
  outside_end(outside_of(lua));
  return 0;
}

const luaL_Reg outside_functions[] = {
    {"is_served", native_is_served},
    {"declare_application", native_declare_application},
    {"application", native_application},
    {"set_switch", native_set_switch},
    {"await_interrupt", native_await_interrupt},
    {"end_serving", native_end_serving},
    {0},
};
