/* Building clusters and links, and the look-ups that answer from events. */
#include "broker/base/broker_config.h"
#include "lua/bindings/bindings.h"
#include "lua/bindings/values.h"
#include "sim/world/network.h"
#include "sim/world/view.h"

static int native_create_cluster(lua_State *lua) {
  struct sim_cluster_spec spec = {.name = luaL_checkstring(lua, 1), .program = &sim_server_program};
  spec.brokers = field_i32(lua, 2, "brokers", 0);
  spec.controllers = field_i32(lua, 2, "controllers", 0);
  if (field(lua, 2, "racks"))
    spec.racks = argument_texts(lua, lua_gettop(lua));
  field(lua, 2, "config");
  struct properties config = argument_properties(lua, lua_gettop(lua));
  spec.config = &config;
  spec.has_users = true;

  struct error error;
  const struct sim_cluster *cluster = sim_cluster_create(script_of(lua)->run->world, &spec, &error);
  if (!cluster)
    sandbox_raise(lua, "sim.cluster: %s", error.message);
  return 0;
}

static int native_set_release(lua_State *lua) {
  if (!sim_cluster_set_release(argument_cluster(lua, 1), luaL_checkstring(lua, 2)))
    sandbox_raise(lua, "upgrade: both releases must be " KAFKA_RELEASE_NAMES);
  return 0;
}

static int native_cluster_count(lua_State *lua) {
  lua_pushinteger(lua, (lua_Integer)world_cluster_count(script_of(lua)->run->world));
  return 1;
}

static int native_cluster(lua_State *lua) {
  const struct sim_cluster *cluster = argument_cluster(lua, 1);
  lua_newtable(lua);
  set_text(lua, "bootstrap", cluster->bootstrap);
  set_text(lua, "users_bootstrap", cluster->users_bootstrap);
  push_nodes(lua, cluster->nodes);
  lua_setfield(lua, -2, "nodes");
  push_nodes(lua, cluster->controllers);
  lua_setfield(lua, -2, "controllers");
  set_integer(lua, "broker_count", (int64_t)cluster->brokers.count);
  return 1;
}

static int native_broker_config_keys(lua_State *lua) {
  lua_newtable(lua);
  for (size_t i = 0; i < broker_config_table.count; i++)
    set_flag(lua, broker_config_table.keys[i].name, true);
  return 1;
}

static int native_set_link(lua_State *lua) {
  struct world *world = script_of(lua)->run->world;
  const char *site = argument_cluster(lua, 1)->name;
  const char *other_site = argument_cluster(lua, 2)->name;
  struct link_settings link = network_link(world, site, other_site);
  link.latency_us = field_integer(lua, 3, "latency", link.latency_us);
  link.jitter_us = field_integer(lua, 3, "jitter", link.jitter_us);
  link.bytes_per_second = field_integer(lua, 3, "bandwidth", link.bytes_per_second);
  network_set_link(world, site, other_site, link);
  return 0;
}

static int native_node(lua_State *lua) {
  const struct sim_node *node = argument_node(lua, 1);
  lua_newtable(lua);
  set_text(lua, "name", node->name);
  set_flag(lua, "is_up", node->state == NODE_UP);
  if (node->cluster) {
    set_integer(lua, "id", node->id);
    set_integer(lua, "cluster", (int64_t)node->cluster->index);
    set_flag(lua, "is_serving", node->is_broker && view_is_ready(node) && !view_is_fenced(node));
  }
  return 1;
}

static int native_controller(lua_State *lua) {
  const struct sim_node *controller = view_controller(argument_cluster(lua, 1));
  if (!controller)
    return 0;
  lua_pushinteger(lua, (lua_Integer)controller->index);
  return 1;
}

static const struct topic_view *argument_topic(lua_State *lua) {
  const struct sim_cluster *cluster = argument_cluster(lua, 1);
  return view_topic(cluster, luaL_checkstring(lua, 2));
}

static int native_partition_count(lua_State *lua) {
  const struct topic_view *topic = argument_topic(lua);
  if (topic)
    lua_pushinteger(lua, (lua_Integer)topic->partitions.count);
  return topic != NULL;
}

static int native_topic_id(lua_State *lua) {
  const struct topic_view *topic = argument_topic(lua);
  if (topic)
    lua_pushstring(lua, uuid_format(topic->id).text);
  return topic != NULL;
}

static int native_topic_names(lua_State *lua) {
  const struct sim_cluster *cluster = argument_cluster(lua, 1);
  lua_newtable(lua);
  for (const struct topic_view *topic = NULL; (topic = view_next_topic(cluster, topic));) {
    lua_pushstring(lua, topic->name);
    append(lua);
  }
  return 1;
}

static int native_partition(lua_State *lua) {
  const struct sim_cluster *cluster = argument_cluster(lua, 1);
  const char *topic = luaL_checkstring(lua, 2);
  const struct partition_view *partition = view_partition(cluster, topic, argument_i32(lua, 3));
  if (!partition)
    return 0;
  lua_newtable(lua);
  set_integer(lua, "leader", partition->leader);
  set_integer(lua, "epoch", partition->epoch);
  set_ids(lua, "replicas", &partition->replicas);
  set_ids(lua, "isr", &partition->isr);
  return 1;
}

static int native_java_hash(lua_State *lua) {
  lua_pushinteger(lua, text_java_hash(luaL_checkstring(lua, 1)));
  return 1;
}

const luaL_Reg cluster_functions[] = {
    {"create_cluster", native_create_cluster},
    {"set_release", native_set_release},
    {"cluster_count", native_cluster_count},
    {"cluster", native_cluster},
    {"broker_config_keys", native_broker_config_keys},
    {"set_link", native_set_link},
    {"node", native_node},
    {"controller", native_controller},
    {"partition_count", native_partition_count},
    {"topic_id", native_topic_id},
    {"topic_names", native_topic_names},
    {"partition", native_partition},
    {"java_hash", native_java_hash},
    {0},
};
