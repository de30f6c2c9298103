#include "broker/mirror/sync_reports.h"

#include "broker/mirror/registry.h"
#include "broker/replica/sync_state.h"
#include "broker/wire/messages/mirror_acks.h"

enum { HEARTBEAT_MS = 1000, RETRY_MS = 100, MAX_FLIGHTS = 16 };

/* One request that has not been answered. */
struct flight {
  struct sync_reporter *reporter;
  struct call call;
  int64_t sent_ms;
  VECTOR(struct mirrored_key) keys;
  struct flight *prev, *next;
};

/* For one mirror, to one broker of its source. */
struct sync_reporter {
  struct source_link *link;
  struct env *env;
  struct client *client;
  struct mirrored *partitions;
  struct flight *flights; /* oldest first */
  int32_t flight_count;
  bool is_backed_up; /* there is news that MAX_FLIGHTS has held back */
  struct env_timer send_timer;
  struct env_timer heartbeat_timer;
};

static void send_soon(struct sync_reporter *reporter) {
  env_timer_ensure(reporter->env, &reporter->send_timer,
                   ENV_PERTURB_DELAY_MS(reporter->env, "sync.late-report", 30, 300));
}

/* ---- Answers ---- */

static void free_flight(struct flight *flight) {
  call_cancel(&flight->call);
  free(flight->keys.items);
  free(flight);
}

/* A hold from before the mirror's latest command may have a change or a release on its way. */
static bool is_hold_current(const struct mirrored *mirrored) {
  const struct image_mirror *mirror =
      image_mirror(mirrored->context->image, mirrored->source->mirror_name);
  return mirror && mirrored->sync.sequence >= mirror->sequence;
}

static void take_status(struct mirrored *mirrored, const struct sync_status *status,
                        int64_t sent_ms) {
  struct sync_standing *sync = &mirrored->sync;
  bool is_final = status->error_code == ERR_TOPIC_AUTHORIZATION_FAILED ||
                  status->error_code == ERR_UNSUPPORTED_VERSION;
  sync->refusal = is_final ? status->error_code : ERR_NONE;
  if (status->error_code)
    return;
  sync->has_heard = true;
  sync->heard_ms = sent_ms;
  sync->state = status->state;
  sync->sequence = status->sequence;
  sync->owed_offset = status->owed_offset;
  if (is_hold_current(mirrored))
    sync->surely_refuses = !mirrored->source->config.degrades;
}

static void on_reply(void *context, const struct reply *reply) {
  struct flight *flight = context;
  struct sync_reporter *reporter = flight->reporter;
  const struct mirror_registry *registry =
      CONTAINER_OF(reporter->link->source->context, struct mirror_registry, context);
  const struct report_mirrored_response *response = reply->response;
  const struct sync_status failure = {.error_code = response ? ERR_INVALID_REQUEST : reply->error};
  for (size_t i = 0; i < flight->keys.count; i++) {
    struct mirrored_key key = flight->keys.items[i];
    struct mirrored *mirrored = registry_partition(registry, key.topic_id, key.index);
    bool is_answered = response && (int32_t)i < response->partitions_count;
    if (mirrored && mirrored->sync.reporter == reporter)
      take_status(mirrored, is_answered ? &response->partitions[i] : &failure, flight->sent_ms);
  }
  DL_DELETE(reporter->flights, flight);
  reporter->flight_count--;
  free_flight(flight);
  if (!response && error_is_retriable(reply->error))
    env_timer_start(reporter->env, &reporter->heartbeat_timer, RETRY_MS);
  else if (reporter->is_backed_up)
    send_soon(reporter);
}

/* ---- Sending ---- */

static int64_t committed_offset(const struct mirrored *mirrored) {
  const struct partition_status *status = mirrored->status;
  if (env_planted_bug(mirrored->context->env, "sync-reports-log-end"))
    return log_end_offset(status->log);
  return min_i64(status->high_watermark, mirrored->copying.joint.offset);
}

static bool has_news(const struct mirrored *mirrored) {
  return mirrored->status->is_leader && committed_offset(mirrored) != mirrored->sync.sent_offset;
}

static struct report_mirrored_request_partition report_of(const struct mirrored *mirrored) {
  const struct partition_status *status = mirrored->status;
  const struct source_route *route = &mirrored->copying.route;
  return (struct report_mirrored_request_partition){.topic = status->topic,
                                                    .topic_id = route->topic_id,
                                                    .partition_index = status->index,
                                                    .source_epoch = route->leader_epoch,
                                                    .destination_epoch = status->leader_epoch,
                                                    .offset = committed_offset(mirrored)};
}

static void launch(struct flight *flight, struct report_mirrored_request_partition *reports) {
  struct sync_reporter *reporter = flight->reporter;
  const struct source *source = reporter->link->source;
  struct report_mirrored_request request = {source->context->image->cluster_id, source->mirror_name,
                                            source->config.sync_timeout_ms, reports,
                                            (int32_t)flight->keys.count};
  struct exchange exchange = {&report_mirrored_api, &request, source->config.request_timeout_ms,
                              .on_reply = on_reply, .context = flight};
  DL_APPEND(reporter->flights, flight);
  reporter->flight_count++;
  client_send(reporter->client, &exchange, &flight->call);
}

static void send_news(void *context) {
  struct sync_reporter *reporter = context;
  reporter->is_backed_up = reporter->flight_count == MAX_FLIGHTS;
  if (reporter->is_backed_up)
    return;
  struct flight *flight = NEW(struct flight);
  *flight = (struct flight){.reporter = reporter, .sent_ms = env_now_ms(reporter->env)};
  VECTOR(struct report_mirrored_request_partition) reports = {0};
  for (struct mirrored *mirrored = reporter->partitions; mirrored; mirrored = mirrored->sync.next) {
    if (!has_news(mirrored))
      continue;
    *VECTOR_PUSH(&reports) = report_of(mirrored);
    *VECTOR_PUSH(&flight->keys) = mirrored->key;
    mirrored->sync.sent_offset = committed_offset(mirrored);
  }
  if (reports.count > 0)
    launch(flight, reports.items);
  else
    free(flight);
  free(reports.items);
}

static int64_t heartbeat_ms(const struct sync_reporter *reporter) {
  return min_i64(HEARTBEAT_MS, reporter->link->source->config.sync_timeout_ms / 3);
}

/* It makes up for lost reports, and keeps --describe current. Writers wait while a fetch is stuck
 * on a leader that has been replaced, so silence is a reason to look for another. */
static void on_heartbeat(void *context) {
  struct sync_reporter *reporter = context;
  if (!reporter->partitions)
    return;
  for (struct mirrored *mirrored = reporter->partitions; mirrored; mirrored = mirrored->sync.next)
    mirrored->sync.sent_offset = -1;
  if (reporter->flights && env_now_ms(reporter->env) - reporter->flights->sent_ms >= HEARTBEAT_MS)
    source_poll_soon(reporter->link->source);
  send_soon(reporter);
  env_timer_start(reporter->env, &reporter->heartbeat_timer, heartbeat_ms(reporter));
}

/* ---- Partitions ---- */

static struct sync_reporter *reporter_of(struct source_link *link) {
  if (link->reporter)
    return link->reporter;
  struct sync_reporter *reporter = link->reporter = NEW(struct sync_reporter);
  reporter->link = link;
  reporter->env = link->source->context->env;
  reporter->client = client_new_as(reporter->env, client_address(link->client), "mirror-reporter",
                                   link->source->credentials);
  reporter->send_timer = env_timer_of(send_news, reporter);
  reporter->heartbeat_timer = env_timer_of(on_heartbeat, reporter);
  return reporter;
}

void sync_reporter_free(struct sync_reporter *reporter) {
  if (!reporter)
    return;
  ASSERT(!reporter->partitions);
  for (struct flight *flight = reporter->flights, *next; flight; flight = next) {
    next = flight->next;
    free_flight(flight);
  }
  env_timer_stop(reporter->env, &reporter->send_timer);
  env_timer_stop(reporter->env, &reporter->heartbeat_timer);
  client_free(reporter->client);
  free(reporter);
}

/* If the leader epoch has ended, the next one calls again. */
static void on_committed(void *context, error_code result) {
  if (!result)
    sync_reports_update(context);
}

static void join(struct mirrored *mirrored) {
  struct sync_standing *sync = &mirrored->sync;
  struct sync_reporter *reporter = sync->reporter = reporter_of(mirrored->copying.route.link);
  DL_APPEND2(reporter->partitions, mirrored, sync.prev, sync.next);
  sync->waiter = (struct commit_waiter){.done = on_committed, .context = mirrored};
  sync->sent_offset = -1;
  env_timer_ensure(reporter->env, &reporter->heartbeat_timer, heartbeat_ms(reporter));
}

void sync_reports_update(struct mirrored *mirrored) {
  struct sync_standing *sync = &mirrored->sync;
  const struct partition_status *status = mirrored->status;
  if (LIKELY(!mirrored->source->config.is_sync) || !status->is_leader ||
      !fetch_target_is_added(&mirrored->copying.target))
    return;
  if (!sync->reporter)
    join(mirrored);
  int64_t end_offset = log_end_offset(status->log);
  sync->has_caught_up |= end_offset >= mirrored->copying.source_high_watermark;
  if (has_news(mirrored))
    send_soon(sync->reporter);
  if (status->high_watermark < end_offset && !sync->waiter.partition)
    partition_await_commit(mirrored->partition, &sync->waiter, status->high_watermark + 1);
}

void sync_reports_pause(struct mirrored *mirrored) {
  struct sync_standing *sync = &mirrored->sync;
  sync->has_heard &= mirrored->source->config.is_sync;
  sync->surely_refuses &= sync->has_heard && !mirrored->source->config.degrades;
  if (!sync->reporter)
    return;
  DL_DELETE2(sync->reporter->partitions, mirrored, sync.prev, sync.next);
  sync->reporter = NULL;
  commit_waiter_cancel(&sync->waiter);
}

/* ---- Describing ---- */

static bool is_silent(const struct mirrored *mirrored) {
  return env_now_ms(mirrored->context->env) - mirrored->sync.heard_ms >
         mirrored->source->config.sync_timeout_ms;
}

/* A hold goes with its topic, and another topic of that name has none. */
static bool is_topic_gone(const struct mirrored *mirrored) {
  struct cluster_client *source = mirrored->source->cluster;
  if (!cluster_client_metadata(source))
    return false;
  const struct metadata_response_topic *topic =
      cluster_client_topic(source, mirrored->status->topic);
  return !topic || topic->error_code == ERR_UNKNOWN_TOPIC_OR_PARTITION ||
         (!topic->error_code && !source_id_fits(mirrored_topic(mirrored), topic->topic_id));
}

static enum sync_state state_of(const struct mirrored *mirrored) {
  const struct sync_standing *sync = &mirrored->sync;
  if (!sync->has_heard || sync->state == SYNC_OFF || is_topic_gone(mirrored))
    return SYNC_PENDING;
  if (is_silent(mirrored))
    return sync->surely_refuses ? SYNC_REFUSING : SYNC_DEGRADED;
  return is_hold_current(mirrored) ? (enum sync_state)sync->state : SYNC_PENDING;
}

static const char *explanation(const struct mirrored *mirrored) {
  const struct sync_standing *sync = &mirrored->sync;
  if (is_topic_gone(mirrored))
    return "The source no longer has the topic that was copied. Writes to another of that name do "
           "not wait for this mirror.";
  if (sync->refusal == ERR_UNSUPPORTED_VERSION)
    return "The source cannot wait for a mirror. It must be a mirror-broker that knows mode=sync.";
  if (sync->refusal)
    return "The mirror's user needs Alter on the source's topic for mode=sync.";
  if (!sync->has_heard)
    return "The source has not answered this leader, so its protection is not known.";
  if (is_silent(mirrored))
    return "The mirror is not reaching the source, which acts on sync.on.outage if it is up.";
  if (sync->state == SYNC_OFF)
    return "The source does not wait for the mirror until the whole topic has caught up. If its "
           "hold was released there, --resume asks for it again.";
  return NULL;
}

void sync_reports_describe(const struct mirrored *mirrored,
                           struct read_mirror_offsets_response_partition *row) {
  const struct sync_standing *sync = &mirrored->sync;
  if (!mirrored->source->config.is_sync)
    return;
  enum sync_state state = state_of(mirrored);
  row->sync_state = (int8_t)state;
  row->sync_message = explanation(mirrored);
  row->is_ready_for_hold = sync->has_caught_up;
  bool is_open_ended = state == SYNC_DEGRADED && is_silent(mirrored);
  if (state == SYNC_PENDING || state == SYNC_PROTECTED ||
      (!is_open_ended && sync->owed_offset <= mirrored->status->high_watermark))
    return;
  row->unprotected_offset = mirrored->status->high_watermark;
  row->unprotected_end_offset = is_open_ended ? -1 : sync->owed_offset;
}
