#include "sim/clients/consumer_group.h"

#include "sim/clients/membership.h"

enum { MAX_MEMBERS = 1000, MAX_QUEUE = 1000000, MAX_TIMEOUT_MS = 24 * 3600 * 1000 };

/* What outlasts a member's processes. */
struct group_member {
  struct consumer_group *group;
  struct membership *membership; /* NULL while its node is down, and once it has left */
  struct consumer_status status;
};

struct consumer_group {
  struct consumer_group_options options;
  char *id;
  struct history_client *history;
  struct group_member *members;
  struct sim_node **nodes;
  size_t count;
  bool is_stopping;
};

static void end_process(void *instance) {
  struct group_member *member = instance;
  if (member->membership)
    membership_free(member->membership);
  member->membership = NULL;
}

static void *start_process(struct sim_node *node, struct error *error) {
  (void)error;
  struct group_member *member = node->context;
  struct consumer_group *group = member->group;
  if (!group->is_stopping)
    member->membership = membership_start(&(struct membership_spec){.node = node,
                                                                    .options = &group->options,
                                                                    .history = group->history,
                                                                    .status = &member->status,
                                                                    .on_left = end_process,
                                                                    .context = member});
  return member;
}

static const struct sim_program program = {.start = start_process, .free = end_process};

struct consumer_group_options consumer_group_default_options(void) {
  return (struct consumer_group_options){.member_count = 1,
                                         .commit_interval_ms = 5000,
                                         .reset = RESET_EARLIEST,
                                         .pause_at = 1000,
                                         .resume_at = 500,
                                         .session_timeout_ms = 45000,
                                         .heartbeat_interval_ms = 3000,
                                         .rebalance_timeout_ms = 60000,
                                         .request_timeout_ms = 30000};
}

static bool is_timeout(int32_t duration_ms) {
  return duration_ms > 0 && duration_ms <= MAX_TIMEOUT_MS;
}

static const char *flaw_of(const struct consumer_group_options *options) {
  if (!options->group_id || !options->group_id[0])
    return "a group needs a name";
  if (options->member_count < 1 || options->member_count > MAX_MEMBERS)
    return "a group must have from 1 to 1000 members";
  if (options->processing_time_us < 0 ||
      options->processing_time_us > MAX_TIMEOUT_MS * MILLISECOND_US)
    return "the processing time must be from 0 to 24h";
  if (!is_timeout(options->session_timeout_ms) || !is_timeout(options->rebalance_timeout_ms) ||
      !is_timeout(options->request_timeout_ms))
    return "a timeout must be from 1ms to 24h";
  if (options->heartbeat_interval_ms <= 0 ||
      options->heartbeat_interval_ms >= options->session_timeout_ms)
    return "the heartbeat interval must be positive, and shorter than the session timeout";
  if (options->worker_count < 0 || options->pause_at < 1 || options->pause_at > MAX_QUEUE)
    return "pause_at must be from 1 to 1000000";
  if (options->resume_at < 0 || options->resume_at >= options->pause_at)
    return "resume_at must be below pause_at";
  return NULL;
}

/* Nodes cannot be taken back, so the names are all checked first. */
static error_code check_names(const struct world *world, struct text_list names,
                              struct error *error) {
  struct sim_nodes nodes = world_nodes(world);
  for (size_t n = 0; n < nodes.count; n++)
    for (size_t i = 0; i < names.count; i++)
      if (text_equal(nodes.items[n]->name, names.items[i]) ||
          text_equal(nodes.items[n]->host, names.items[i]))
        return error_set(error, ERR_INVALID_CONFIG, "a node named '%s' exists already",
                         names.items[i]);
  return ERR_NONE;
}

static struct text_list member_names(const struct consumer_group_options *options) {
  struct text_list names = {NEW_ARRAY(char *, options->member_count),
                            (size_t)options->member_count};
  for (size_t i = 0; i < names.count; i++)
    names.items[i] =
        text_format("%s-%zu", options->name ? options->name : options->group_id, i + 1);
  return names;
}

static struct consumer_group *create_checked(struct history *history,
                                             const struct consumer_group_options *options,
                                             struct text_list names) {
  struct consumer_group *group = NEW(struct consumer_group);
  group->options = *options;
  group->options.group_id = group->id = text_copy(options->group_id);
  group->options.name = NULL;
  group->options.topics = client_topics_copy(options->topics);
  group->history = history_client_started(
      history,
      &(struct history_client_spec){ROLE_CONSUMER, group->id, options->cluster, options->topics});
  history_set_processing_time(group->history, options->processing_time_us);
  history_set_read_committed(group->history, options->isolation == CONSUMER_READ_COMMITTED);
  history_set_out_of_order(group->history, options->worker_count > 0);
  group->count = names.count;
  group->members = NEW_ARRAY(struct group_member, names.count);
  group->nodes = NEW_ARRAY(struct sim_node *, names.count);
  for (size_t i = 0; i < names.count; i++) {
    group->members[i] = (struct group_member){.group = group, .status = {.generation = -1}};
    group->nodes[i] = client_node_create(names.items[i], options->cluster, options->at, &program,
                                         &group->members[i], NULL);
  }
  for (size_t i = 0; i < names.count; i++)
    sim_node_start(group->nodes[i]);
  return group;
}

struct consumer_group *consumer_group_create(struct history *history,
                                             const struct consumer_group_options *options,
                                             struct error *error) {
  const char *flaw = flaw_of(options);
  if (flaw) {
    error_set(error, ERR_INVALID_CONFIG, "%s", flaw);
    return NULL;
  }
  struct text_list names = member_names(options);
  struct consumer_group *group = NULL;
  if (client_topics_check(options->topics, error) == ERR_NONE &&
      check_names(options->cluster->world, names, error) == ERR_NONE)
    group = create_checked(history, options, names);
  text_list_free(&names);
  return group;
}

void consumer_group_free(struct consumer_group *group) {
  if (!group)
    return;
  text_list_free(&group->options.topics);
  free(group->id);
  free(group->members);
  free((void *)group->nodes);
  free(group);
}

struct sim_nodes consumer_group_nodes(const struct consumer_group *group) {
  return (struct sim_nodes){group->nodes, group->count};
}

void consumer_group_move_to(struct consumer_group *group, struct sim_cluster *cluster) {
  for (size_t i = 0; i < group->count; i++)
    sim_node_crash(group->nodes[i]);
  group->is_stopping = false;
  group->options.cluster = cluster;
  history_client_moved(group->history, cluster);
  for (size_t i = 0; i < group->count; i++) {
    if (!group->options.at)
      sim_node_move(group->nodes[i], cluster->name);
    sim_node_start(group->nodes[i]);
  }
}

void consumer_group_stop(struct consumer_group *group) {
  if (group->is_stopping)
    return;
  group->is_stopping = true;
  history_client_stopped(group->history);
  for (size_t i = 0; i < group->count; i++)
    if (group->members[i].membership)
      membership_leave(group->members[i].membership);
}

bool consumer_group_is_stopped(const struct consumer_group *group) {
  for (size_t i = 0; i < group->count; i++)
    if (group->members[i].membership)
      return false;
  return group->is_stopping;
}

struct consumer_status consumer_group_status(const struct consumer_group *group, size_t member) {
  return group->members[member].status;
}
