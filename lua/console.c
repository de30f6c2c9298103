#include "lua/console.h"

#include "broker/base/text.h"
#include "lua/task.h"

struct typed_code {
  struct script *script;
  enum console_mode mode;
  const char *code;
  struct console_answer *answer;
};

/* Takes whether the code ran, whether its first value is true, and the text. */
static int take_answer(lua_State *lua) {
  struct console_answer *answer = lua_touserdata(lua, lua_upvalueindex(1));
  answer->is_done = true;
  answer->has_failed = !lua_toboolean(lua, 1);
  answer->is_true = lua_toboolean(lua, 2);
  buffer_printf(&answer->text, "%s", luaL_optstring(lua, 3, ""));
  return 0;
}

/* Moves the value on top of `from` into the table on top of `to`. */
static void move_variable(lua_State *from, lua_State *to, const char *name) {
  lua_xmove(from, to, 1);
  lua_setfield(to, -2, name);
}

static void add_frame(lua_State *thread, lua_Debug *frame, lua_State *lua) {
  const char *name;
  lua_getinfo(thread, "f", frame);
  for (int i = 1; (name = lua_getupvalue(thread, -1, i)); i++)
    move_variable(thread, lua, name);
  lua_pop(thread, 1);
  for (int i = 1; (name = lua_getlocal(thread, frame, i)); i++)
    move_variable(thread, lua, name);
}

/* Pushes a table of the variables in the scenario's own functions on the main task's stack. Inner
 * ones hide outer ones, and its globals are among them as _ENV. */
static void push_variables(const struct script *script, lua_State *lua) {
  lua_State *thread = script->tasks->thread;
  lua_Debug frame;
  int depth = 0;
  lua_newtable(lua);
  while (lua_checkstack(thread, 2) && lua_getstack(thread, depth, &frame))
    depth++;
  while (depth-- > 0) {
    lua_getstack(thread, depth, &frame);
    lua_getinfo(thread, "S", &frame);
    if (frame.source[0] == '@')
      add_frame(thread, &frame, lua);
  }
}

static void start_task(void *context) {
  static const char *const FUNCTIONS[] = {
      [CONSOLE_EVALUATE] = "evaluate", [CONSOLE_INJECT] = "inject", [CONSOLE_TEST] = "test"};
  const struct typed_code *typed = context;
  lua_State *lua = typed->script->sandbox.state;
  lua_getglobal(lua, "require");
  lua_pushliteral(lua, "mirrorsim.console");
  lua_call(lua, 1, 1);
  lua_getfield(lua, -1, FUNCTIONS[typed->mode]);
  lua_remove(lua, -2);
  lua_pushstring(lua, typed->code);
  push_variables(typed->script, lua);
  lua_pushlightuserdata(lua, typed->answer);
  lua_pushcclosure(lua, take_answer, 1);
  struct task *task = task_create(lua, 3);
  /* Its draws and its faults must take nothing from the scenario's. */
  task->own_strand = (struct strand){.is_typed = true, .random = {(uint64_t)task->id}};
  task->strand = &task->own_strand;
  task_run(task);
}

void console_start(struct scenario_run *run, enum console_mode mode, const char *code,
                   struct console_answer *answer) {
  struct script *script = run->script;
  sandbox_refill(&script->sandbox);
  sandbox_enter(&script->sandbox, start_task, &(struct typed_code){script, mode, code, answer});
}

void console_revive(struct scenario_run *run) {
  struct sandbox *sandbox = &run->script->sandbox;
  free(sandbox->error);
  sandbox->error = run->error = NULL;
  sandbox->has_ended = false;
  text_replace(&run->script->edits.stop_at, NULL);
  /* After an assertion, these still speak of the calls that it cut short. */
  sandbox->exit = NULL;
  run->script->task_depth = 0;
}

error_code console_check_condition(const char *code, struct error *error) {
  lua_State *lua = luaL_newstate();
  const char *text = lua_pushfstring(lua, "return %s", code);
  error_code result = ERR_NONE;
  if (luaL_loadbufferx(lua, text, strlen(text), "=lua", "t") != LUA_OK)
    result = error_set(error, ERR_INVALID_REQUEST, "the condition is no Lua expression: %s",
                       lua_tostring(lua, -1) + strlen("lua:1: "));
  lua_close(lua);
  return result;
}

char *console_place(const struct scenario_run *run) {
  const struct script *script = run->script;
  return text_copy(script->tasks ? sandbox_where(script->tasks->thread).text
                                 : script->source->name);
}
