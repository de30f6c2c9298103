#include "lua/script.h"

#include "broker/base/text.h"

struct script *script_of(lua_State *lua) {
  struct sandbox *sandbox = sandbox_of(lua);
  if (sandbox->has_ended)
    sandbox_leave(sandbox);
  return CONTAINER_OF(sandbox, struct script, sandbox);
}

void script_fail(struct script *script, const char *checker, const char *message) {
  struct scenario_run *run = script->run;
  *VECTOR_PUSH(&run->violations) = (struct violation){
      .checker = checker,
      .time_us = world_now_us(run->world),
      .event_number = world_event_number(run->world),
      .message = text_copy(message),
  };
  if (text_equal(checker, script->edits.stop_at))
    scenario_run_stop(run);
}

void scenario_run_stop(struct scenario_run *run) {
  run->script->sandbox.has_ended = true;
  world_stop(run->world);
}
