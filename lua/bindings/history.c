/* Tells the history what the script writes, commits and commands, so that checkers cover it. */
#include "broker/metadata/topic_config.h"
#include "lua/bindings/bindings.h"
#include "lua/bindings/values.h"
#include "sim/check/planned_move.h"
#include "sim/check/sync_durable.h"
#include "sim/clients/history_facts.h"

static int native_tell_batch_sent(lua_State *lua) {
  struct script *script = script_of(lua);
  struct history_client *client = admin_history_client(script, argument_cluster(lua, 1));
  const char *topic = luaL_checkstring(lua, 2);
  int32_t partition = argument_i32(lua, 3);
  struct bytes bytes = argument_bytes(lua, 4);
  int16_t acks = (int16_t)argument_i32(lua, 5);
  const uint8_t *batch = batch_next(&bytes);
  luaL_argcheck(lua, batch, 4, "not a batch");
  lua_pushinteger(lua, (lua_Integer)script->batches.count);
  *VECTOR_PUSH(&script->batches) = history_batch_sent(client, topic, partition, batch, acks);
  return 1;
}

static int native_tell_batch_answered(lua_State *lua) {
  const struct script *script = script_of(lua);
  struct history_batch *batch = ARGUMENT_ITEM(lua, 1, script->batches);
  if (lua_isnoneornil(lua, 2))
    history_batch_failed(batch);
  else
    history_batch_acked(batch, luaL_checkinteger(lua, 2));
  return 0;
}

struct history_offset argument_history_offset(lua_State *lua, int index) {
  struct history_offset offset = {0};
  offset.group = field_text(lua, index, "group");
  offset.topic = field_text(lua, index, "topic");
  offset.partition = field_i32(lua, index, "partition", 0);
  offset.offset = field_integer(lua, index, "offset", -1);
  offset.broker = field_i32(lua, index, "broker", NO_NODE);
  offset.asked_us = field_integer(lua, index, "asked_us", 0);
  return offset;
}

static int native_tell_offset(lua_State *lua) {
  static const char *const steps[] = {"sent", "acked", "fetched", "latest", NULL};
  static void (*const tell[])(struct history_client *, const struct history_offset *) = {
      history_commit_sent, history_commit_acked, history_commit_fetched, history_latest_offset};
  struct sim_cluster *cluster = argument_cluster(lua, 1);
  int step = luaL_checkoption(lua, 2, NULL, steps);
  struct history_offset offset = argument_history_offset(lua, 3);
  tell[step](admin_history_client(script_of(lua), cluster), &offset);
  return 0;
}

static int native_tell_config(lua_State *lua) {
  struct sim_cluster *cluster = argument_cluster(lua, 1);
  const char *topic = luaL_checkstring(lua, 2);
  struct properties config = argument_properties(lua, 3);
  for (size_t i = 0; i < config.count; i++)
    history_config_set(script_of(lua)->history, cluster, topic, config.items[i].key,
                       config.items[i].value);
  return 0;
}

/* Without a topic it is the default of the cluster or of one broker, and without a value the key is
 * removed. */
static int native_tell_config_change(lua_State *lua) {
  struct sim_cluster *cluster = argument_cluster(lua, 1);
  const char *topic = luaL_optstring(lua, 2, NULL);
  const char *key = luaL_checkstring(lua, 3);
  const char *value = luaL_optstring(lua, 4, NULL);
  const char *topic_key = topic ? NULL : topic_config_key_defaulted_by(key);
  struct history *history = script_of(lua)->history;
  if (lua_isnoneornil(lua, 5))
    history_config_set(history, cluster, topic, topic_key ? topic_key : key, value);
  else
    history_broker_config_set(history, cluster, argument_i32(lua, 5), topic_key ? topic_key : key,
                              value);
  return 0;
}

static int native_tell_configs_committed(lua_State *lua) {
  checks_note_configs_committed(script_of(lua)->run->checks, argument_cluster(lua, 1));
  return 0;
}

static int native_tell_topic_deletion(lua_State *lua) {
  struct sim_cluster *cluster = argument_cluster(lua, 1);
  const char *topic = luaL_checkstring(lua, 2);
  history_topic_deletion(script_of(lua)->history, cluster, topic);
  return 0;
}

static int native_tell_records_deletion(lua_State *lua) {
  struct sim_cluster *cluster = argument_cluster(lua, 1);
  const char *topic = luaL_checkstring(lua, 2);
  int32_t partition = argument_i32(lua, 3);
  checks_note_deletion(script_of(lua)->run->checks, cluster, topic, partition,
                       luaL_checkinteger(lua, 4));
  return 0;
}

static int native_tell_mirror_created(lua_State *lua) {
  struct script *script = script_of(lua);
  struct sim_cluster *destination = argument_cluster(lua, 1);
  const char *name = luaL_checkstring(lua, 2);
  struct sim_cluster *source = argument_cluster(lua, 3);
  struct properties config = argument_properties(lua, 4);
  lua_pushinteger(lua, (lua_Integer)script->mirrors.count);
  *VECTOR_PUSH(&script->mirrors) =
      history_mirror_created(script->history, destination, name, source, &config);
  return 1;
}

static int native_tell_mirror_start(lua_State *lua) {
  const struct script *script = script_of(lua);
  history_mirror_start_issued(ARGUMENT_ITEM(lua, 1, script->mirrors));
  return 0;
}

static int native_tell_mirror_steered(lua_State *lua) {
  static const char *const NAMES[] = {
      [STEER_PAUSE] = "pause", [STEER_RESUME] = "resume", [STEER_RECOVER] = "recover", NULL};
  const struct script *script = script_of(lua);
  history_mirror_steered(ARGUMENT_ITEM(lua, 1, script->mirrors),
                         (enum mirror_steering)luaL_checkoption(lua, 2, NULL, NAMES),
                         lua_toboolean(lua, 3), world_now_us(script->run->world));
  return 0;
}

static int native_tell_mirror_topic_paused(lua_State *lua) {
  const struct script *script = script_of(lua);
  history_mirror_topic_paused(ARGUMENT_ITEM(lua, 1, script->mirrors), luaL_checkstring(lua, 2),
                              lua_toboolean(lua, 3));
  return 0;
}

static int native_tell_mirror_config(lua_State *lua) {
  const struct script *script = script_of(lua);
  history_mirror_configured(ARGUMENT_ITEM(lua, 1, script->mirrors), luaL_checkstring(lua, 2),
                            luaL_optstring(lua, 3, NULL));
  return 0;
}

static int native_tell_mirror_stop(lua_State *lua) {
  const struct script *script = script_of(lua);
  struct history_mirror *mirror = ARGUMENT_ITEM(lua, 1, script->mirrors);
  history_mirror_stop_issued(mirror);
  sync_durable_note_stop(script->run->checks, mirror, luaL_optstring(lua, 2, NULL));
  return 0;
}

static int native_tell_mirror_altering(lua_State *lua) {
  const struct script *script = script_of(lua);
  sync_durable_note_config(script->run->checks, ARGUMENT_ITEM(lua, 1, script->mirrors),
                           luaL_checkstring(lua, 2), luaL_optstring(lua, 3, NULL));
  return 0;
}

static int native_tell_mirror_promotion(lua_State *lua) {
  const struct script *script = script_of(lua);
  struct history_mirror *mirror = ARGUMENT_ITEM(lua, 1, script->mirrors);
  sync_durable_note_promotion(script->run->checks, mirror, luaL_optstring(lua, 2, NULL));
  planned_move_note_asked(script->run->checks, mirror);
  history_mirror_promotion_issued(mirror, world_now_us(script->run->world));
  return 0;
}

static int native_tell_holds_released(lua_State *lua) {
  const struct script *script = script_of(lua);
  struct sim_cluster *source = argument_cluster(lua, 1);
  const char *name = luaL_checkstring(lua, 2);
  const char *topic = luaL_checkstring(lua, 3);
  history_holds_released(script->history, source, name);
  for (size_t i = 0; i < script->mirrors.count; i++) {
    const struct history_mirror *mirror = script->mirrors.items[i];
    if (mirror->source == source && text_equal(mirror->name, name))
      sync_durable_note_release(script->run->checks, mirror, topic);
  }
  return 0;
}

static void push_topic_use(lua_State *lua, const struct history_client *client,
                           const struct history_topic *topic) {
  int64_t sent = 0, acked = 0;
  for (size_t i = 0; i < topic->streams.count; i++) {
    const struct history_stream *stream = topic->streams.items[i];
    for (const struct history_batch *batch = stream ? stream->last_sent : NULL; batch;
         batch = batch->previous) {
      sent += batch->record_count;
      acked += batch->outcome == OUTCOME_ACKED ? batch->record_count : 0;
    }
  }
  lua_newtable(lua);
  set_text(lua, "client", client->name);
  set_integer(lua, "cluster", (lua_Integer)client->cluster->index);
  set_text(lua, "topic", topic->name);
  set_integer(lua, "sent", sent);
  set_integer(lua, "acked", acked);
}

static int native_topic_uses(lua_State *lua) {
  const struct history *history = script_of(lua)->history;
  lua_Integer count = 0;
  lua_newtable(lua);
  for (size_t i = 0; i < history->clients.count; i++) {
    const struct history_client *client = history->clients.items[i];
    if (client->role != ROLE_PRODUCER && client->role != ROLE_CONSUMER)
      continue;
    HASH_EACH (struct history_topic, topic, client->topics) {
      push_topic_use(lua, client, topic);
      lua_rawseti(lua, -2, ++count);
    }
  }
  return 1;
}

const luaL_Reg history_functions[] = {
    {"tell_batch_sent", native_tell_batch_sent},
    {"tell_batch_answered", native_tell_batch_answered},
    {"tell_offset", native_tell_offset},
    {"tell_config", native_tell_config},
    {"tell_config_change", native_tell_config_change},
    {"tell_configs_committed", native_tell_configs_committed},
    {"tell_topic_deletion", native_tell_topic_deletion},
    {"tell_records_deletion", native_tell_records_deletion},
    {"tell_mirror_created", native_tell_mirror_created},
    {"tell_mirror_start", native_tell_mirror_start},
    {"tell_mirror_steered", native_tell_mirror_steered},
    {"tell_mirror_topic_paused", native_tell_mirror_topic_paused},
    {"tell_mirror_config", native_tell_mirror_config},
    {"tell_mirror_altering", native_tell_mirror_altering},
    {"tell_mirror_stop", native_tell_mirror_stop},
    {"tell_mirror_promotion", native_tell_mirror_promotion},
    {"tell_holds_released", native_tell_holds_released},
    {"topic_uses", native_topic_uses},
    {0},
};
