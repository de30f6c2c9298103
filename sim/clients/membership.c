#include "sim/clients/membership.h"

#include "sim/clients/commits.h"
#include "sim/clients/fetching.h"
#include "sim/clients/range_assignor.h"

enum { NO_GENERATION = -1, JOIN_MARGIN_MS = 5000, CLOSE_TIMEOUT_MS = 30000 };

/* step() does what the phase needs, with one request at a time besides heartbeats. */
enum phase {
  JOINING,
  SYNCING,
  POSITIONING, /* it has an assignment, and asks for the committed offsets */
  CONSUMING,
  REVOKING, /* it has stopped reading, and commits for the last time */
  LEAVING,
  LEFT,
};

struct membership {
  struct consumer consumer;
  struct membership_spec spec;
  enum phase phase;
  bool is_closing;
  char *member_id;
  int32_t generation;
  struct client *coordinator; /* a connection of its own; NULL until it is found */
  struct answer_origin origin;
  struct call call;
  struct call heartbeat;
  struct env_timer step_timer;
  struct env_timer heartbeat_timer;
  struct env_timer commit_timer;
  struct env_timer close_timer;
  bool is_commit_due;
  int32_t failure_count; /* in a row */
  int64_t revoke_deadline_ms;

  /* Only the leader has these: the members, and the topics as it assigned them. */
  struct arena leader_arena;
  const struct join_group_response *joined;
  struct assignable_topic *topics;
  size_t topic_count;
};

static void step(void *context);

static void step_soon(struct membership *membership) {
  env_timer_ensure(membership->consumer.env, &membership->step_timer, 0);
}

static void back_off(struct membership *membership) {
  struct env *env = membership->consumer.env;
  int64_t backoff_ms =
      env_backoff_ms(env, RETRY_BACKOFF_MS, RETRY_BACKOFF_MAX_MS, membership->failure_count++);
  env_timer_start(env, &membership->step_timer, backoff_ms);
}

static void proceed(struct membership *membership, enum phase phase) {
  membership->phase = phase;
  membership->failure_count = 0;
  step_soon(membership);
}

static void ask(struct membership *membership, struct exchange exchange) {
  if (exchange.timeout_ms == 0)
    exchange.timeout_ms = membership->spec.options->request_timeout_ms;
  exchange.context = membership;
  membership->origin.asked_us = world_now_us(membership->spec.node->world);
  client_send(membership->coordinator, &exchange, &membership->call);
}

/* ---- The assignment ---- */

static bool holds_assignment(const struct membership *membership) {
  return membership->phase == POSITIONING || membership->phase == CONSUMING ||
         membership->phase == REVOKING;
}

static void drop_assignment(struct membership *membership) {
  struct consumer *consumer = &membership->consumer;
  call_cancel(&membership->call);
  call_cancel(&membership->heartbeat);
  env_timer_stop(consumer->env, &membership->heartbeat_timer);
  env_timer_stop(consumer->env, &membership->commit_timer);
  fetching_end(consumer);
  free(consumer->partitions);
  consumer->partitions = NULL;
  consumer->partition_count = consumer->status->partition_count = 0;
  consumer->status->generation = NO_GENERATION;
  proceed(membership, membership->is_closing ? LEAVING : JOINING);
}

static void revoke(struct membership *membership) {
  if (membership->phase == POSITIONING) {
    drop_assignment(membership);
  } else if (membership->phase == CONSUMING) {
    fetching_end(&membership->consumer);
    membership->is_commit_due = membership->spec.options->commit_interval_ms >= 0;
    membership->revoke_deadline_ms =
        env_now_ms(membership->consumer.env) + membership->spec.options->rebalance_timeout_ms;
    proceed(membership, REVOKING);
  }
}

static void add_assigned(struct consumer *consumer, const char *topic,
                         const struct consumer_protocol_assignment_topic *assigned) {
  size_t count = (size_t)consumer->partition_count + (size_t)assigned->partitions_count;
  consumer->partitions = memory_resize(consumer->partitions, count, sizeof *consumer->partitions);
  for (int32_t i = 0; i < assigned->partitions_count; i++)
    consumer->partitions[consumer->partition_count++] = (struct assigned_partition){
        .consumer = consumer, .topic = topic, .index = assigned->partitions[i]};
}

static void take_assignment(struct membership *membership,
                            const struct consumer_protocol_assignment *assignment) {
  struct consumer *consumer = &membership->consumer;
  const struct consumer_group_options *options = consumer->options;
  for (size_t t = 0; t < options->topics.count; t++)
    for (int32_t i = 0; i < assignment->assigned_partitions_count; i++)
      if (text_equal(assignment->assigned_partitions[i].topic, options->topics.items[t]))
        add_assigned(consumer, options->topics.items[t], &assignment->assigned_partitions[i]);
  fetching_begin(consumer);
  consumer->status->generation = membership->generation;
  consumer->status->partition_count = consumer->partition_count;
  membership->is_commit_due = false;
  env_timer_start(consumer->env, &membership->heartbeat_timer, options->heartbeat_interval_ms);
  if (options->commit_interval_ms > 0)
    env_timer_start(consumer->env, &membership->commit_timer, options->commit_interval_ms);
  proceed(membership, consumer->partition_count > 0 ? POSITIONING : CONSUMING);
}

/* ---- Errors ---- */

static void forget_coordinator(struct membership *membership) {
  bool is_reading_or_was = membership->phase == CONSUMING || membership->phase == REVOKING;
  if (is_reading_or_was && call_is_running(&membership->call))
    membership->is_commit_due = true; /* the commit goes down with the connection */
  client_free(membership->coordinator);
  membership->coordinator = NULL;
  if (membership->phase == SYNCING)
    membership->phase = JOINING;
}

/* What every request to the coordinator can meet. */
static void handle_error(struct membership *membership, error_code error) {
  switch (error) {
  case ERR_NETWORK_EXCEPTION:
  case ERR_REQUEST_TIMED_OUT:
  case ERR_NOT_COORDINATOR:
  case ERR_COORDINATOR_NOT_AVAILABLE:
    forget_coordinator(membership);
    break;
  case ERR_UNKNOWN_MEMBER_ID:
  case ERR_GROUP_ID_NOT_FOUND:
  case ERR_ILLEGAL_GENERATION:
    /* Others may own its partitions by now, so it commits nothing more. */
    ENV_PROBE(membership->consumer.env, "consumer-fenced");
    if (error != ERR_ILLEGAL_GENERATION)
      text_replace(&membership->member_id, "");
    drop_assignment(membership);
    break;
  case ERR_REBALANCE_IN_PROGRESS:
    revoke(membership);
    return;
  default:
    if (!error_is_retriable(error))
      env_warn(membership->consumer.env, "the coordinator of '%s' answered %s",
               membership->spec.options->group_id, error_name(error));
  }
  back_off(membership);
}

/* ---- Finding the coordinator ---- */

static void on_coordinator_found(void *context, const struct reply *reply) {
  struct membership *membership = context;
  const struct find_coordinator_response *response = reply->response;
  const struct find_coordinator_response_coordinator *found =
      response && response->coordinators_count == 1 ? response->coordinators : NULL;
  struct address address;
  if (!found || found->error_code != ERR_NONE || !address_set(&address, found->host, found->port)) {
    back_off(membership);
    return;
  }
  membership->coordinator = brokers_connect(&membership->consumer.brokers, &address);
  membership->origin.broker = found->node_id;
  if (holds_assignment(membership))
    env_timer_start(membership->consumer.env, &membership->heartbeat_timer, 0);
  step_soon(membership);
}

static error_code error_of_find(const void *answer) {
  const struct find_coordinator_response *response = answer;
  return response->coordinators_count == 1 ? response->coordinators->error_code : ERR_NONE;
}

static void find_coordinator(struct membership *membership) {
  const char *key = membership->spec.options->group_id;
  struct find_coordinator_request request = {
      .key = key, .coordinator_keys = &key, .coordinator_keys_count = 1};
  struct destination destination = {
      .kind = TO_ANY_BROKER, .error_of = error_of_find, .attempt_timeout_ms = JOIN_MARGIN_MS};
  cluster_client_send(membership->consumer.brokers.cluster, &destination,
                      &(struct exchange){.api = &find_coordinator_api,
                                         .request = &request,
                                         .timeout_ms = membership->spec.options->request_timeout_ms,
                                         .on_reply = on_coordinator_found,
                                         .context = membership},
                      &membership->call);
}

/* ---- Joining ---- */

/* The coordinator may hold a join or a sync for as long as a rebalance takes. */
static int32_t held_timeout_ms(const struct membership *membership) {
  const struct consumer_group_options *options = membership->spec.options;
  return max_i32(options->request_timeout_ms, options->rebalance_timeout_ms + JOIN_MARGIN_MS);
}

static void become_leader(struct membership *membership, const struct join_group_response *joined) {
  struct arena *arena = &membership->leader_arena;
  membership->joined = wire_copy(&join_group_response_type, joined, arena);
  membership->topics = range_wanted_topics(membership->joined, arena, &membership->topic_count);
  for (size_t i = 0; i < membership->topic_count; i++)
    cluster_client_watch(membership->consumer.brokers.cluster, membership->topics[i].name);
}

static void on_joined(void *context, const struct reply *reply) {
  struct membership *membership = context;
  const struct join_group_response *response = reply->response;
  error_code error = response ? response->error_code : reply->error;
  if (!response || (error != ERR_NONE && error != ERR_MEMBER_ID_REQUIRED)) {
    handle_error(membership, error);
    step_soon(membership);
    return;
  }
  text_replace(&membership->member_id, response->member_id);
  membership->generation = response->generation_id;
  if (error == ERR_NONE && text_equal(response->leader, response->member_id))
    become_leader(membership, response);
  proceed(membership, error == ERR_NONE ? SYNCING : JOINING);
}

static void join(struct membership *membership) {
  const struct consumer_group_options *options = membership->spec.options;
  arena_reset(&membership->leader_arena);
  membership->joined = NULL;
  membership->topic_count = 0;
  struct join_group_request_protocol protocol = {
      RANGE_ASSIGNOR, subscription_encode(options->topics, &membership->consumer.arena)};
  struct join_group_request request = {.group_id = options->group_id,
                                       .session_timeout_ms = options->session_timeout_ms,
                                       .rebalance_timeout_ms = options->rebalance_timeout_ms,
                                       .member_id = membership->member_id,
                                       .protocol_type = CONSUMER_PROTOCOL_TYPE,
                                       .protocols = &protocol,
                                       .protocols_count = 1};
  ask(membership, (struct exchange){.api = &join_group_api,
                                    .request = &request,
                                    .timeout_ms = held_timeout_ms(membership),
                                    .on_reply = on_joined});
}

static int32_t known_partition_count(const struct membership *membership, const char *name) {
  const struct metadata_response_topic *topic =
      cluster_client_topic(membership->consumer.brokers.cluster, name);
  return topic ? topic->partitions_count : 0;
}

/* The leader starts a rebalance when a topic has appeared, grown or gone. */
static void watch_topics(struct membership *membership) {
  for (size_t i = 0; holds_assignment(membership) && i < membership->topic_count; i++) {
    int32_t count = known_partition_count(membership, membership->topics[i].name);
    if (count != membership->topics[i].partition_count)
      revoke(membership);
    else if (count == 0)
      brokers_refresh(&membership->consumer.brokers);
  }
}

static void on_synced(void *context, const struct reply *reply) {
  struct membership *membership = context;
  const struct sync_group_response *response = reply->response;
  error_code error = response ? response->error_code : reply->error;
  const struct consumer_protocol_assignment *assignment =
      response && error == ERR_NONE
          ? assignment_decode(response->assignment, &membership->consumer.arena)
          : NULL;
  if (assignment) {
    take_assignment(membership, assignment);
    watch_topics(membership);
    return;
  }
  membership->phase = JOINING;
  handle_error(membership, error == ERR_NONE ? ERR_INCONSISTENT_GROUP_PROTOCOL : error);
  step_soon(membership);
}

static void sync_assignment(struct membership *membership) {
  struct sync_group_request request = {.group_id = membership->spec.options->group_id,
                                       .generation_id = membership->generation,
                                       .member_id = membership->member_id,
                                       .protocol_type = CONSUMER_PROTOCOL_TYPE,
                                       .protocol_name = RANGE_ASSIGNOR};
  if (membership->joined) {
    for (size_t i = 0; i < membership->topic_count; i++)
      membership->topics[i].partition_count =
          known_partition_count(membership, membership->topics[i].name);
    request.assignments = range_assign(membership->joined, membership->topics,
                                       membership->topic_count, &membership->consumer.arena);
    request.assignments_count = membership->joined->members_count;
  }
  ask(membership, (struct exchange){.api = &sync_group_api,
                                    .request = &request,
                                    .timeout_ms = held_timeout_ms(membership),
                                    .on_reply = on_synced});
}

/* ---- Heartbeats ---- */

static void on_heartbeat(void *context, const struct reply *reply) {
  const struct heartbeat_response *response = reply->response;
  error_code error = response ? response->error_code : reply->error;
  if (error != ERR_NONE)
    handle_error(context, error);
}

static void send_heartbeat(void *context) {
  struct membership *membership = context;
  const struct consumer_group_options *options = membership->spec.options;
  env_timer_start(membership->consumer.env, &membership->heartbeat_timer,
                  options->heartbeat_interval_ms);
  if (!membership->coordinator || call_is_running(&membership->heartbeat))
    return;
  struct heartbeat_request request = {.group_id = options->group_id,
                                      .generation_id = membership->generation,
                                      .member_id = membership->member_id};
  client_send(membership->coordinator,
              &(struct exchange){
                  .api = &heartbeat_api,
                  .request = &request,
                  .timeout_ms = min_i32(options->request_timeout_ms, options->session_timeout_ms),
                  .on_reply = on_heartbeat,
                  .context = membership},
              &membership->heartbeat);
}

/* ---- Offsets ---- */

static void on_positions(void *context, const struct reply *reply) {
  struct membership *membership = context;
  error_code error = reply->response ? commits_take_positions(&membership->consumer,
                                                              reply->response, membership->origin)
                                     : reply->error;
  if (error == ERR_NONE)
    proceed(membership, CONSUMING);
  else
    handle_error(membership, error);
}

static void fetch_positions(struct membership *membership) {
  struct offset_fetch_request request = commits_prepare_fetch(&membership->consumer);
  ask(membership, (struct exchange){.api = &offset_fetch_api,
                                    .request = &request,
                                    .min_version = COMMITS_MIN_FETCH_VERSION,
                                    .max_version = COMMITS_MAX_FETCH_VERSION,
                                    .on_reply = on_positions});
}

static void on_committed(void *context, const struct reply *reply) {
  struct membership *membership = context;
  error_code error =
      reply->response
          ? commits_take_acknowledgement(&membership->consumer, reply->response, membership->origin)
          : reply->error;
  if (error == ERR_NONE)
    membership->failure_count = 0;
  else
    handle_error(membership, error);
  step_soon(membership);
  /* A topic that is gone must not hold up a rebalance. */
  if (error_is_retriable(error) && error != ERR_UNKNOWN_TOPIC_OR_PARTITION &&
      error != ERR_UNKNOWN_TOPIC_ID)
    membership->is_commit_due = true;
}

static void commit(struct membership *membership) {
  membership->is_commit_due = false;
  struct offset_commit_request request = offset_commit_request_default;
  request.group_id = membership->spec.options->group_id;
  request.generation_id_or_member_epoch = membership->generation;
  request.member_id = membership->member_id;
  if (commits_prepare(&membership->consumer, &request))
    ask(membership, (struct exchange){
                        .api = &offset_commit_api, .request = &request, .on_reply = on_committed});
  else
    step_soon(membership);
}

static void want_commit(struct membership *membership) {
  membership->is_commit_due = true;
  step_soon(membership);
}

static void on_commit_interval(void *context) {
  struct membership *membership = context;
  env_timer_start(membership->consumer.env, &membership->commit_timer,
                  membership->spec.options->commit_interval_ms);
  if (membership->phase == CONSUMING)
    want_commit(membership);
}

static void on_poll_done(struct consumer *consumer) {
  if (consumer->options->commit_interval_ms == 0)
    want_commit(CONTAINER_OF(consumer, struct membership, consumer));
}

/* ---- Leaving ---- */

static void on_leave_answered(void *context, const struct reply *reply) {
  (void)reply; /* if it failed, the session's timeout removes the member */
  proceed(context, LEFT);
}

static void leave(struct membership *membership) {
  struct leave_group_request_member member = {.member_id = membership->member_id,
                                              .reason = "the consumer is being closed"};
  struct leave_group_request request = {membership->spec.options->group_id, membership->member_id,
                                        &member, 1};
  ask(membership, (struct exchange){
                      .api = &leave_group_api, .request = &request, .on_reply = on_leave_answered});
}

static void finish(void *context) {
  struct membership *membership = context;
  membership->spec.on_left(membership->spec.context);
}

void membership_leave(struct membership *membership) {
  membership->is_closing = true;
  env_timer_start(membership->consumer.env, &membership->close_timer, CLOSE_TIMEOUT_MS);
  if (holds_assignment(membership)) {
    revoke(membership);
    return;
  }
  /* The request to leave would wait behind a join that the coordinator holds. */
  forget_coordinator(membership);
  drop_assignment(membership);
}

/* ---- Life ---- */

static bool has_revoked(const struct membership *membership) {
  return (!membership->is_commit_due && !call_is_running(&membership->call)) ||
         env_now_ms(membership->consumer.env) >= membership->revoke_deadline_ms;
}

static void step(void *context) {
  struct membership *membership = context;
  enum phase phase = membership->phase;
  arena_reset(&membership->consumer.arena);
  if (phase == LEFT || (phase == LEAVING && !membership->member_id[0]))
    finish(membership);
  else if (phase == REVOKING && has_revoked(membership))
    drop_assignment(membership);
  else if (call_is_running(&membership->call) ||
           !cluster_client_metadata(membership->consumer.brokers.cluster))
    return;
  else if (!membership->coordinator)
    find_coordinator(membership);
  else if (phase == JOINING)
    join(membership);
  else if (phase == SYNCING)
    sync_assignment(membership);
  else if (phase == POSITIONING)
    fetch_positions(membership);
  else if (phase == LEAVING)
    leave(membership);
  else if (membership->is_commit_due)
    commit(membership);
}

static void on_metadata(void *context) {
  struct membership *membership = context;
  fetching_learn(&membership->consumer);
  watch_topics(membership);
  step_soon(membership);
}

struct membership *membership_start(const struct membership_spec *spec) {
  struct membership *membership = NEW(struct membership);
  *membership = (struct membership){.consumer = {.node = spec->node,
                                                 .env = spec->node->env,
                                                 .options = spec->options,
                                                 .history = spec->history,
                                                 .status = spec->status,
                                                 .on_poll_done = on_poll_done},
                                    .spec = *spec,
                                    .phase = JOINING,
                                    .member_id = text_copy(""),
                                    .generation = NO_GENERATION,
                                    .step_timer = env_timer_of(step, membership),
                                    .heartbeat_timer = env_timer_of(send_heartbeat, membership),
                                    .commit_timer = env_timer_of(on_commit_interval, membership),
                                    .close_timer = env_timer_of(finish, membership)};
  brokers_open(&membership->consumer.brokers,
               &(struct brokers_options){.node = spec->node,
                                         .cluster = spec->options->cluster,
                                         .topics = spec->options->topics,
                                         .user = spec->options->user,
                                         .request_timeout_ms = spec->options->request_timeout_ms,
                                         .on_metadata = on_metadata,
                                         .context = membership});
  return membership;
}

void membership_free(struct membership *membership) {
  struct consumer *consumer = &membership->consumer;
  env_timer_stop(consumer->env, &membership->step_timer);
  env_timer_stop(consumer->env, &membership->heartbeat_timer);
  env_timer_stop(consumer->env, &membership->commit_timer);
  env_timer_stop(consumer->env, &membership->close_timer);
  fetching_free(consumer);
  client_free(membership->coordinator);
  brokers_close(&consumer->brokers);
  consumer->status->generation = NO_GENERATION;
  consumer->status->partition_count = 0;
  free(consumer->partitions);
  arena_free(&consumer->arena);
  arena_free(&membership->leader_arena);
  free(membership->member_id);
  free(membership);
}
