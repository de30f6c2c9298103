/* Carrying out a run's edits, and what the built-in modules need for their part in it. */
#include "lua/bindings/bindings.h"
#include "lua/bindings/values.h"

/* Applies those that are due, and waits for the next. */
static void apply_resalts(void *context) {
  struct script *script = context;
  struct world *world = script->run->world;
  for (; script->resalt_count < script->edits.resalts.count; script->resalt_count++) {
    struct resalt resalt = script->edits.resalts.items[script->resalt_count];
    if (resalt.time_us > world_now_us(world)) {
      world_watch_start(world, &script->resalt_timer, resalt.time_us - world_now_us(world));
      return;
    }
    world_resalt(world, resalt.salt, resalt.redraws_choices);
  }
}

void edits_begin(struct script *script, const struct run_edits *edits) {
  if (!edits)
    return;
  script->edits = edits_copy(edits);
  faults_select(script->run->faults, &script->edits.faults);
  if (edits->no_perturbations)
    world_forbid_perturbations(script->run->world);
  script->resalt_timer = env_timer_of(apply_resalts, script);
  apply_resalts(script);
}

static int native_salt(lua_State *lua) {
  struct random_stream unsalted = {0};
  lua_pushinteger(lua, (lua_Integer)world_choice(script_of(lua)->run->world, &unsalted)->state);
  return 1;
}

static int native_note_conclusion(lua_State *lua) {
  struct scenario_run *run = script_of(lua)->run;
  run->concluded_us = world_now_us(run->world);
  return 0;
}

static int native_settle_at(lua_State *lua) {
  int64_t time_us = script_of(lua)->edits.settle_at_us;
  lua_pushinteger(lua, time_us);
  return time_us > 0;
}

static int native_world_delay(lua_State *lua) {
  lua_pushinteger(lua, faults_delay_us(script_of(lua)->run->faults, luaL_checkinteger(lua, 1)));
  return 1;
}

static struct topic_size *created_topic(struct scenario_run *run, const char *name) {
  for (size_t i = 0; i < run->topics.count; i++)
    if (text_equal(run->topics.items[i].name, name))
      return &run->topics.items[i];
  struct topic_size *topic = VECTOR_PUSH(&run->topics);
  *topic = (struct topic_size){.name = text_copy(name)};
  return topic;
}

static int native_allowed_partitions(lua_State *lua) {
  struct script *script = script_of(lua);
  const char *name = luaL_checkstring(lua, 1);
  int32_t count = argument_i32(lua, 2);
  const struct topic_size *limit = edits_topic(&script->edits, name);
  if (limit && limit->partitions < count)
    count = limit->partitions;
  sandbox_charge(lua, 1000 + (int64_t)script->run->topics.count);
  struct topic_size *topic = created_topic(script->run, name);
  if (topic->partitions < count)
    topic->partitions = count;
  lua_pushinteger(lua, count);
  return 1;
}

const luaL_Reg edit_functions[] = {
    {"salt", native_salt},
    {"note_conclusion", native_note_conclusion},
    {"settle_at", native_settle_at},
    {"world_delay", native_world_delay},
    {"allowed_partitions", native_allowed_partitions},
    {0},
};
