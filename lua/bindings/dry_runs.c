/* Hands a dry run's rows to their checker. */
#include "lua/bindings/bindings.h"
#include "lua/bindings/values.h"
#include "sim/check/dry_run_true.h"

static int native_judge_dry_run(lua_State *lua) {
  struct script *script = script_of(lua);
  const struct history_mirror *mirror = ARGUMENT_ITEM(lua, 1, script->mirrors);
  int64_t asked_us = luaL_checkinteger(lua, 2);
  struct dry_run_claim claim = {0};
  claim.topic = field_text(lua, 3, "topic");
  claim.index = field_i32(lua, 3, "partition_index", 0);
  claim.leader_epoch = field_i32(lua, 3, "leader_epoch", -1);
  claim.end_offset = field_integer(lua, 3, "end_offset", -1);
  claim.shared_offset = field_integer(lua, 3, "shared_offset", -1);
  const char *effect = field_text(lua, 3, "effect");
  bool is_stop = text_equal(effect, "stop");
  bool cuts = text_equal(effect, "cut") || text_equal(effect, "copy");
  claim.cut_records = cuts ? field_integer(lua, 3, "cut_records", -1) : -1;
  claim.cut_aborted_records = field_integer(lua, 3, "cut_aborted_records", -1);
  claim.cut_open_records = field_integer(lua, 3, "cut_open_records", -1);
  claim.lost_offsets = is_stop ? field_integer(lua, 3, "lost_offsets", -1) : -1;
  claim.aborted_transactions = is_stop ? field_integer(lua, 3, "aborted_transactions", -1) : -1;
  claim.aborted_records = is_stop ? field_integer(lua, 3, "aborted_records", -1) : -1;
  luaL_argcheck(lua, claim.topic, 3, "the row has no topic");
  checks_judge_dry_run(script->run->checks, mirror, asked_us, &claim);
  return 0;
}

const luaL_Reg dry_run_functions[] = {
    {"judge_dry_run", native_judge_dry_run},
    {0},
};
