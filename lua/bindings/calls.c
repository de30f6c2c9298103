/* Any Kafka request, sent over the simulated network from the scenario's own node beside the
 * cluster. Faults can cut that node off, but never stop it. */
#include "broker/net/cluster_client.h"
#include "lua/bindings/bindings.h"
#include "lua/bindings/values.h"
#include "lua/task.h"
#include "lua/wire_table.h"
#include "sim/clients/user.h"

enum { REQUEST_TIMEOUT_MS = 30000 };

/* It serves one call at a time, so that dropping it disturbs no other. */
struct admin_connection {
  struct cluster_client *client;
  struct sim_user *user;
  int port;
  bool is_busy;
  int32_t unanswered_count; /* of its present call */
  struct admin_connection *next;
};

struct admin {
  struct sim_cluster *cluster;
  struct sim_node *node;
  struct history_client *history_client;
  struct admin_connection *connections;
  size_t connection_count; /* ever made */
  struct admin *next;
};

/* Cluster names hold no '@', so only a client that is named to collide can take this name. */
static struct sim_node *create_node(struct world *world, const struct sim_cluster *cluster) {
  struct sim_node *node = NULL;
  for (int attempt = 1; !node; attempt++) {
    char *name = attempt == 1 ? text_format("script@%s", cluster->name)
                              : text_format("script%d@%s", attempt, cluster->name);
    node = sim_node_create(world, &(struct sim_node_spec){.name = name, .site = cluster->name});
    free(name);
  }
  sim_node_start(node);
  return node;
}

static struct admin *admin_of(struct script *script, struct sim_cluster *cluster) {
  struct admin *admin;
  LL_SEARCH_SCALAR(script->admins, admin, cluster, cluster);
  if (admin)
    return admin;
  admin = NEW(struct admin);
  admin->cluster = cluster;
  admin->node = create_node(script->run->world, cluster);
  struct history_client_spec spec = {
      .role = ROLE_SCRIPT, .name = admin->node->name, .cluster = cluster};
  admin->history_client = history_client_started(script->history, &spec);
  LL_APPEND(script->admins, admin);
  return admin;
}

struct history_client *admin_history_client(struct script *script, struct sim_cluster *cluster) {
  return admin_of(script, cluster)->history_client;
}

/* Each connection begins at the next broker, so that one which is cut off from its cluster and
 * refuses everything does not get every retry. */
static void list_brokers(struct admin *admin, int port, struct buffer *servers) {
  struct sim_nodes brokers = admin->cluster->brokers;
  for (size_t i = 0; i < brokers.count; i++)
    buffer_printf(servers, "%s%s:%d", i > 0 ? "," : "",
                  brokers.items[(admin->connection_count + i) % brokers.count]->host, port);
  admin->connection_count++;
}

static struct admin_connection *take_connection(struct admin *admin, struct sim_user *user,
                                                bool by_back_door) {
  int port = user ? SIM_USERS_PORT : by_back_door ? SIM_BROKER_PORT : admin->cluster->client_port;
  struct admin_connection *connection = admin->connections;
  while (connection &&
         (connection->is_busy || connection->user != user || connection->port != port))
    connection = connection->next;
  if (!connection) {
    struct buffer servers = {0};
    list_brokers(admin, port, &servers);
    struct cluster_client_options options = {
        .bootstrap_servers = buffer_text(&servers),
        .client_id = "scenario",
        .credentials = sim_user_credentials(user, admin->cluster),
        .request_timeout_ms = REQUEST_TIMEOUT_MS,
    };
    connection = NEW(struct admin_connection);
    connection->user = user;
    connection->port = port;
    connection->client = cluster_client_new(admin->node->env, &options);
    buffer_free(&servers);
    LL_APPEND(admin->connections, connection);
  }
  connection->is_busy = true;
  return connection;
}

static void drop_connections(struct admin *admin, bool busy_ones_too) {
  for (struct admin_connection **link = &admin->connections; *link;) {
    struct admin_connection *connection = *link;
    if (connection->is_busy && !busy_ones_too) {
      link = &connection->next;
      continue;
    }
    *link = connection->next;
    cluster_client_free(connection->client);
    free(connection);
  }
}

void admins_free(struct script *script) {
  struct admin *admin, *next;
  LL_FOREACH_SAFE (script->admins, admin, next) {
    drop_connections(admin, true);
    free(admin);
  }
}

static struct destination argument_destination(lua_State *lua, int index) {
  struct destination destination = {.kind = TO_ANY_BROKER};
  destination.attempt_timeout_ms = field_i32(lua, index, "attempt_ms", 0);
  if (field(lua, index, "broker")) {
    destination.kind = TO_BROKER;
    destination.number = argument_i32(lua, -1);
  } else if (field(lua, index, "topic")) {
    destination.kind = TO_LEADER;
    destination.name = luaL_checkstring(lua, -1);
    destination.number = field_i32(lua, index, "partition", 0);
  } else if (field(lua, index, "group")) {
    destination.kind = TO_GROUP_COORDINATOR;
    destination.name = luaL_checkstring(lua, -1);
  } else if (field(lua, index, "transactional_id")) {
    destination.kind = TO_TRANSACTION_COORDINATOR;
    destination.name = luaL_checkstring(lua, -1);
  }
  return destination;
}

static void on_reply(void *context, const struct reply *reply) {
  struct task *task = context;
  if (reply->error != ERR_NONE)
    error_set(&task->error, reply->error, "%s", reply->reason);
  else if (reply->response)
    task->response = wire_copy(task->api->response, reply->response, &task->arena);
  else
    task->response = wire_new(&task->arena, task->api->response, 1);
  task_wake(task, 0);
}

static int finish_call(lua_State *lua, int status, lua_KContext context) {
  struct task *task = task_of(lua);
  task->connection->is_busy = false;
  if (task->response) {
    wire_table_push(lua, task->api->response, task->response);
  } else {
    lua_pushnil(lua);
  }
  lua_pushinteger(lua, task->error.code);
  lua_pushstring(lua, task->error.message);
  lua_pushinteger(lua, task->connection->unanswered_count);
  return 4;
}

static int native_call(lua_State *lua) {
  enum { CLUSTER = 1, API, REQUEST, ROUTE, TIMEOUT };
  struct task *task = task_of(lua);
  struct sim_cluster *cluster = argument_cluster(lua, CLUSTER);
  arena_reset(&task->arena);
  task->response = NULL;
  task->api = argument_api(lua, API);
  struct exchange exchange = {.api = task->api, .on_reply = on_reply, .context = task};
  exchange.timeout_ms = argument_i32(lua, TIMEOUT);
  exchange.request = wire_table_read(lua, REQUEST, task->api->request, &task->arena);
  exchange.max_version = (int16_t)field_i32(lua, ROUTE, "max_version", 0);
  exchange.has_no_response = field_flag(lua, ROUTE, "has_no_response", false);
  struct destination destination = argument_destination(lua, ROUTE);

  task->connection = take_connection(admin_of(task->script, cluster), field_user(lua, ROUTE),
                                     field_flag(lua, ROUTE, "by_back_door", false));
  task->connection->unanswered_count = 0;
  destination.unanswered_count = &task->connection->unanswered_count;
  cluster_client_send(task->connection->client, &destination, &exchange, &task->call);
  return task_block(task, finish_call);
}

static int native_disconnect(lua_State *lua) {
  struct sim_cluster *cluster = argument_cluster(lua, 1);
  drop_connections(admin_of(script_of(lua), cluster), false);
  return 0;
}

static int native_describe_error(lua_State *lua) {
  error_code code = (error_code)argument_i32(lua, 1);
  lua_pushstring(lua, error_name(code));
  lua_pushboolean(lua, error_is_retriable(code));
  return 2;
}

const luaL_Reg call_functions[] = {
    {"call", native_call},
    {"disconnect", native_disconnect},
    {"describe_error", native_describe_error},
    {0},
};
