#include "sim/clients/brokers.h"

enum { METADATA_MAX_AGE_MS = 300000 };

static void on_refresh_timer(void *context) {
  struct brokers *brokers = context;
  brokers->is_refresh_wanted = true;
  cluster_client_refresh(brokers->cluster);
}

void brokers_refresh(struct brokers *brokers) {
  if (brokers->is_refresh_wanted)
    return;
  brokers->is_refresh_wanted = true;
  int64_t age_ms = env_now_ms(brokers->env) - brokers->refreshed_ms;
  if (age_ms > RETRY_BACKOFF_MAX_MS)
    brokers->recent_refreshes = 0;
  int64_t backoff_ms = env_backoff_ms(brokers->env, RETRY_BACKOFF_MS, RETRY_BACKOFF_MAX_MS,
                                      brokers->recent_refreshes++);
  env_timer_start(brokers->env, &brokers->refresh_timer, backoff_ms - age_ms);
}

static void on_refreshed(void *context, const char *failure) {
  struct brokers *brokers = context;
  brokers->is_refresh_wanted = false;
  brokers->refreshed_ms = env_now_ms(brokers->env);
  if (failure) {
    brokers_refresh(brokers);
    return;
  }
  env_timer_start(brokers->env, &brokers->refresh_timer, METADATA_MAX_AGE_MS);
  brokers->options.on_metadata(brokers->options.context);
}

void brokers_open(struct brokers *brokers, const struct brokers_options *options) {
  *brokers = (struct brokers){.options = *options,
                              .env = options->node->env,
                              .refresh_timer = env_timer_of(on_refresh_timer, brokers),
                              .is_refresh_wanted = true};
  brokers->cluster = cluster_client_new(
      brokers->env, &(struct cluster_client_options){
                        .bootstrap_servers = sim_user_bootstrap(options->user, options->cluster),
                        .client_id = options->node->name,
                        .credentials = sim_user_credentials(options->user, options->cluster),
                        .request_timeout_ms = options->request_timeout_ms,
                        .allows_auto_creation = options->allows_auto_creation,
                        .on_metadata = on_refreshed,
                        .context = brokers});
  for (size_t i = 0; i < options->topics.count; i++)
    cluster_client_watch(brokers->cluster, options->topics.items[i]);
}

static void free_connection(struct broker_connection *connection) {
  client_free(connection->client);
  free(connection);
}

void brokers_close(struct brokers *brokers) {
  env_timer_stop(brokers->env, &brokers->refresh_timer);
  HASH_RELEASE(struct broker_connection, brokers->connections, free_connection);
  cluster_client_free(brokers->cluster);
  brokers->cluster = NULL;
}

struct client *brokers_connect(const struct brokers *brokers, const struct address *address) {
  const struct brokers_options *options = &brokers->options;
  return client_new_as(brokers->env, address, options->node->name,
                       sim_user_credentials(options->user, options->cluster));
}

/* A simulated broker never changes its address, so a connection is kept for good. */
struct client *brokers_client(struct brokers *brokers, int32_t id) {
  struct broker_connection *connection;
  HASH_FIND(hh, brokers->connections, &id, sizeof id, connection);
  if (connection)
    return connection->client;
  struct address address;
  if (!cluster_client_address(brokers->cluster, id, &address))
    return NULL;
  connection = NEW(struct broker_connection);
  connection->id = id;
  connection->client = brokers_connect(brokers, &address);
  HASH_ADD(hh, brokers->connections, id, sizeof id, connection);
  return connection->client;
}

struct text_list client_topics_copy(struct text_list topics) {
  struct text_list copy = {NEW_ARRAY(char *, topics.count), topics.count};
  for (size_t i = 0; i < topics.count; i++)
    copy.items[i] = text_copy(topics.items[i]);
  return copy;
}

error_code client_topics_check(struct text_list topics, struct error *error) {
  if (topics.count == 0)
    return error_set(error, ERR_INVALID_CONFIG, "a client needs at least one topic");
  for (size_t i = 0; i < topics.count; i++) {
    if (!topics.items[i][0])
      return error_set(error, ERR_INVALID_CONFIG, "a topic's name is empty");
    for (size_t j = 0; j < i; j++)
      if (text_equal(topics.items[i], topics.items[j]))
        return error_set(error, ERR_INVALID_CONFIG, "the topic '%s' is listed twice",
                         topics.items[i]);
  }
  return ERR_NONE;
}

struct sim_node *client_node_create(const char *name, const struct sim_cluster *cluster,
                                    const struct sim_cluster *at, const struct sim_program *program,
                                    void *context, struct error *error) {
  struct sim_node_spec spec = {
      .name = name, .site = (at ? at : cluster)->name, .program = program, .context = context};
  struct sim_node *node = sim_node_create(cluster->world, &spec);
  if (!node)
    error_set(error, ERR_INVALID_CONFIG, "a node named '%s' exists already", name);
  return node;
}
