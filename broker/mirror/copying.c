/* How a mirrored partition reaches its source: fresh metadata, a proof of the joint, then fetching.
 * The proof holds for one connection and one leader epoch of the source. */
#include "broker/log/log.h"
#include "broker/mirror/mirrored.h"

/* A moved leader or a reset connection is no failure, unless it keeps happening. */
enum { MAX_INTERRUPTIONS = 3 };

enum { CONFIRM_TIMEOUT_MS = 3000 };

int32_t copying_source_epoch(const struct mirrored *mirrored) {
  return max_i32(max_i32(source_leader_epoch(mirrored->source, mirrored->status),
                         mirrored->copying.blocking_epoch),
                 log_last_epoch(mirrored->status->log));
}

int32_t copying_proven_epoch(const struct mirrored *mirrored) {
  const struct copying *copying = &mirrored->copying;
  bool is_proven = copying->step == COPY_PROVEN &&
                   copying->joint.offset >= log_end_offset(mirrored->status->log);
  return is_proven ? copying->route.leader_epoch : NOT_PROVEN;
}

void copying_pause(struct mirrored *mirrored) {
  progress_pause(mirrored);
  sync_reports_pause(mirrored);
  partition_set_copying(mirrored->partition, false);
  fetch_target_remove(&mirrored->copying.target);
  anchor_reset(&mirrored->copying.anchor);
}

void copying_reset(struct mirrored *mirrored) {
  struct copying *copying = &mirrored->copying;
  copying_pause(mirrored);
  joint_search_cancel(copying->search);
  call_cancel(&copying->lookup);
  copying->search = NULL;
  copying->step = COPY_IDLE;
}

/* ---- Fetching ---- */

static void interrupt(struct mirrored *mirrored, const char *reason) {
  if (++mirrored->copying.interruptions > MAX_INTERRUPTIONS) {
    mirrored_fail(mirrored, true, "Fetching from the source fails: %s.", reason);
    return;
  }
  copying_reset(mirrored);
  mirrored_advance(mirrored);
}

static void on_dropped(void *context, const char *reason) {
  interrupt(context, reason);
}

static void fail_as_unauthorized(struct mirrored *mirrored) {
  struct error error;
  source_explain_denial(mirrored->source, mirrored->status->topic, &error);
  mirrored_fail(mirrored, true, "%s", error.message);
}

/* Returns false if that has ended the fetching. */
static bool append(struct mirrored *mirrored, const struct fetch_response_partition *answer) {
  struct bytes run = answer->records.bytes;
  struct error error;
  if (answer->error_code == ERR_TOPIC_AUTHORIZATION_FAILED)
    fail_as_unauthorized(mirrored);
  else if (answer->error_code || answer->diverging_epoch.end_offset >= 0)
    interrupt(mirrored, answer->error_code ? error_name(answer->error_code) : "the epochs diverge");
  else if (!progress_admits(mirrored, run))
    verdict_fail_as_stale(mirrored);
  else if (run.size > 0 && partition_append_mirrored(mirrored->partition, run,
                                                     &mirrored->copying.blocking_epoch, &error))
    interrupt(mirrored, error.message);
  else
    return true;
  return false;
}

static struct fetcher *due_fetcher(const struct mirrored *mirrored) {
  return source_link_fetcher(mirrored->copying.route.link, mirrored->partition);
}

static void take_answer(struct mirrored *mirrored, const struct fetch_response_partition *answer) {
  struct copying *copying = &mirrored->copying;
  struct log *log = mirrored->status->log;
  if (!append(mirrored, answer))
    return;
  copying->source_high_watermark = answer->high_watermark;
  copying->interruptions = 0;
  copying->joint.offset = log_end_offset(log);
  mirrored->failure.attempt = 0;
  progress_note_answer(mirrored, answer);
  sync_reports_update(mirrored);
  if (copying->blocking_epoch > mirrored->leader_epoch) {
    ENV_PROBE(mirrored->context->env, "mirror.batch-ahead-of-epoch");
    copying_pause(mirrored);
    mirrored_advance(mirrored);
  } else if (due_fetcher(mirrored) != copying->fetcher) {
    ENV_PROBE(mirrored->context->env, "mirror.changes-fetcher");
    copying_reset(mirrored);
    mirrored_advance(mirrored);
  } else if (ENV_PERTURB(mirrored->context->env, "mirror.proves-again", 50)) {
    copying_reset(mirrored);
    mirrored_advance(mirrored);
  } else if (fetcher_goes_by_name(copying->fetcher)) {
    anchor_aim(&copying->anchor, log, &copying->target, answer->high_watermark,
               mirrored->source->config.fetch_max_bytes);
  } else if (copying->target.item.offset != log_end_offset(log)) {
    fetch_target_continue(&copying->target, log);
  }
}

static void on_answer(void *context, const struct fetch_response_partition *answer) {
  struct mirrored *mirrored = context;
  struct copying *copying = &mirrored->copying;
  struct fetch_response_partition admitted = *answer;
  if (!fetcher_goes_by_name(copying->fetcher) || answer->error_code ||
      answer->diverging_epoch.end_offset >= 0 ||
      anchor_admit(&copying->anchor, mirrored->status->log, &admitted)) {
    take_answer(mirrored, &admitted);
    return;
  }
  ENV_PROBE(mirrored->context->env, "mirror.anchor-differs");
  interrupt(mirrored, "its log no longer continues this one");
}

static void add_target(struct mirrored *mirrored) {
  struct copying *copying = &mirrored->copying;
  const struct partition_status *status = mirrored->status;
  copying->target.item = (struct fetch_item){.topic = status->topic,
                                             .topic_id = copying->route.topic_id,
                                             .partition = status->index,
                                             .leader_epoch = copying->route.leader_epoch,
                                             .max_bytes = mirrored->source->config.fetch_max_bytes};
  fetch_target_continue(&copying->target, status->log);
  copying->fetcher = due_fetcher(mirrored);
  fetcher_add(copying->fetcher, &copying->target);
  partition_set_copying(mirrored->partition, true);
  sync_reports_update(mirrored);
}

/* Nothing shows that a log which the source has deleted to its very end is of the same history, so
 * nothing may be appended to its records. They go first, once committed, and the rule for an empty
 * log then deals with the transactions that they left open. */
static void empty_and_prove_again(struct mirrored *mirrored) {
  ENV_PROBE(mirrored->context->env, "mirror.empties-doubtful-log");
  partition_raise_start(mirrored->partition, log_end_offset(mirrored->status->log));
  if (!log_holds_batches(mirrored->status->log))
    copying_reset(mirrored);
  mirrored_advance_later(mirrored);
}

void copying_fetch(struct mirrored *mirrored) {
  struct copying *copying = &mirrored->copying;
  struct joint *joint = &copying->joint;
  int64_t end_offset = log_end_offset(mirrored->status->log);
  if (fetch_target_is_added(&copying->target)) {
    progress_follow_start(mirrored); /* a bump ends the waits of both */
    sync_reports_update(mirrored);
    return;
  }
  if (joint->source_start == end_offset && log_holds_batches(mirrored->status->log)) {
    empty_and_prove_again(mirrored);
    return;
  }
  if (joint->source_start > end_offset) {
    if (!progress_may_skip_to(mirrored, joint->source_start))
      return;
    partition_raise_start(mirrored->partition, joint->source_start);
    joint->offset = joint->source_start;
  }
  add_target(mirrored);
}

/* ---- Proving ---- */

static void ask_whether_source_copies(struct mirrored *mirrored);

static void accept_joint(struct mirrored *mirrored) {
  struct copying *copying = &mirrored->copying;
  const struct partition_status *status = mirrored->status;
  copying->step = COPY_PROVEN;
  progress_note_joint(mirrored, &copying->joint);
  env_emit(mirrored->context->env, &(struct event){.type = EVENT_MIRROR_JOINT,
                                                   .mirror = mirrored->source->mirror_name,
                                                   .topic = status->topic,
                                                   .topic_id = &status->topic_id,
                                                   .partition = status->index,
                                                   .offset = copying->joint.offset,
                                                   .previous = log_end_offset(status->log),
                                                   .reason = copying->joint.bound_by});
  mirrored_advance(mirrored);
}

static void on_joint(void *context, const struct joint *joint) {
  struct mirrored *mirrored = context;
  mirrored->copying.search = NULL;
  if (joint->error == ERR_TOPIC_AUTHORIZATION_FAILED) {
    fail_as_unauthorized(mirrored);
    return;
  }
  if (joint->error) {
    mirrored_fail(mirrored, true, "Comparing with the source fails: %s.", joint->reason);
    return;
  }
  mirrored->copying.joint = *joint;
  enum verdict verdict = verdict_on_joint(mirrored);
  if (verdict == VERDICT_GO_ON)
    accept_joint(mirrored);
  else if (verdict == VERDICT_SOURCE_IS_SHORTER)
    ask_whether_source_copies(mirrored);
}

static void search_joint(struct mirrored *mirrored, int64_t first_guess) {
  mirrored->copying.search =
      joint_search_start(&(struct joint_query){.route = mirrored->copying.route,
                                               .partition = mirrored->status,
                                               .first_guess = first_guess,
                                               .was_aligned = mirrored_facts(mirrored)->aligned,
                                               .done = on_joint,
                                               .context = mirrored});
}

/* Apache Kafka has none of these APIs, which is no failure. */
static bool lookup_failed(struct mirrored *mirrored, const struct reply *reply) {
  if (!reply->error || reply->error == ERR_UNSUPPORTED_VERSION)
    return false;
  mirrored->copying.route.link->is_down = true;
  mirrored_fail(mirrored, true, "The source does not answer: %s.", reply->reason);
  return true;
}

static void look_up(struct mirrored *mirrored, const struct wire_api *api, const void *request,
                    reply_callback on_reply) {
  struct exchange exchange = {.api = api,
                              .request = request,
                              .timeout_ms = mirrored->source->config.request_timeout_ms,
                              .on_reply = on_reply,
                              .context = mirrored};
  client_send(mirrored->copying.route.link->client, &exchange, &mirrored->copying.lookup);
}

/* The source's own mirrors of this cluster: one that runs is a loop, and one that stopped knows
 * how far it had copied. */
static void on_reverse_mirrors(void *context, const struct reply *reply) {
  struct mirrored *mirrored = context;
  const struct describe_cluster_mirrors_response *response = reply->response;
  if (lookup_failed(mirrored, reply))
    return;
  int64_t guess = -1;
  for (int32_t m = 0; response && m < response->mirrors_count; m++) {
    const struct describe_cluster_mirrors_response_mirror *mirror = &response->mirrors[m];
    for (int32_t p = 0; p < mirror->partitions_count; p++) {
      if (!text_equal(mirror->partitions[p].state, mirror_state_name(MIRROR_STOPPED))) {
        mirrored_fail(mirrored, true,
                      "The source copies the partition from here, by its mirror %s.",
                      mirror->mirror_name);
        return;
      }
      guess = max_i64(guess, mirror->partitions[p].last_mirror_offset);
    }
  }
  search_joint(mirrored, guess);
}

/* Asks for the source's mirrors of the partition: those from the cluster of that id, or all. */
static void ask_for_mirrors(struct mirrored *mirrored, const char *cluster_id,
                            reply_callback on_reply) {
  int32_t index = mirrored->key.index;
  struct describe_cluster_mirrors_request request = {
      .topics =
          &(struct describe_cluster_mirrors_request_topic){mirrored->status->topic, &index, 1},
      .topics_count = 1,
      .cluster_id = cluster_id};
  look_up(mirrored, &describe_cluster_mirrors_api, &request, on_reply);
}

/* A source that is a mirror itself can be behind and have lost nothing. */
static void on_source_mirrors(void *context, const struct reply *reply) {
  const struct describe_cluster_mirrors_response *response = reply->response;
  if (lookup_failed(context, reply))
    return;
  bool copies = false;
  for (int32_t m = 0; response && m < response->mirrors_count; m++)
    for (int32_t p = 0; p < response->mirrors[m].partitions_count; p++)
      copies |=
          !text_equal(response->mirrors[m].partitions[p].state, mirror_state_name(MIRROR_STOPPED));
  verdict_fail_as_longer(context, copies);
}

static void ask_whether_source_copies(struct mirrored *mirrored) {
  ask_for_mirrors(mirrored, NULL, on_source_mirrors);
}

/* A deposed leader lacks what its successors committed, and an alignment would cut that here. Once
 * it has caught up with its cluster, it refuses the comparison's leader epoch. */
static void on_source_confirmed(void *context, const struct reply *reply) {
  struct mirrored *mirrored = context;
  const struct confirm_metadata_response *response = reply->response;
  if (response && response->error_code) {
    mirrored->copying.route.link->is_down = true; /* so that its next answer ends the backoff */
    mirrored_fail(mirrored, true,
                  "The source's leader cannot reach its controller, and may be deposed.");
  } else if (!lookup_failed(mirrored, reply)) {
    ask_for_mirrors(mirrored, mirrored->context->image->cluster_id, on_reverse_mirrors);
  }
}

/* One broker's old metadata can lack a topic, so it must stay away for a whole refresh interval. */
static bool is_final(struct mirrored *mirrored, error_code code) {
  struct copying *copying = &mirrored->copying;
  int64_t now_ms = env_now_ms(mirrored->context->env);
  if (code != ERR_UNKNOWN_TOPIC_OR_PARTITION)
    return code == ERR_INCONSISTENT_CLUSTER_ID || code == ERR_INCONSISTENT_TOPIC_ID;
  if (!copying->is_missing)
    copying->missing_since_ms = now_ms;
  copying->is_missing = true;
  return now_ms - copying->missing_since_ms >=
         mirrored->context->config->mirror_refresh_interval_ms;
}

static void begin_comparing(struct mirrored *mirrored) {
  struct copying *copying = &mirrored->copying;
  struct error error;
  error_code code = source_locate(mirrored->source, mirrored->status, &copying->route, &error);
  if (code) {
    mirrored_fail(mirrored, !is_final(mirrored, code), "%s", error.message);
    return;
  }
  copying->is_missing = false;
  copying->step = COPY_COMPARES;
  if (!mirrored_facts(mirrored)->aligned && log_holds_batches(mirrored->status->log))
    look_up(mirrored, &confirm_metadata_api, &(struct confirm_metadata_request){CONFIRM_TIMEOUT_MS},
            on_source_confirmed);
  else
    search_joint(mirrored, -1);
}

bool copying_prove(struct mirrored *mirrored) {
  if (mirrored->copying.step == COPY_IDLE) {
    mirrored->copying.step = COPY_AWAITS_METADATA;
    cluster_client_refresh(mirrored->source->cluster);
  }
  return mirrored->copying.step == COPY_PROVEN;
}

/* ---- News from the source ---- */

/* Reaching the source again, or a new leader there, ends the backoff. */
static void reconsider_backoff(struct mirrored *mirrored) {
  const struct failure *failure = &mirrored->failure;
  struct source_route route;
  if (!source_locate(mirrored->source, mirrored->status, &route, NULL) && !route.link->is_down &&
      (route.leader_epoch != failure->source_epoch ||
       mirrored->source->recovery_count != failure->recovery_count))
    env_timer_start(mirrored->context->env, &mirrored->failure.retry_timer, 0);
  else
    source_poll_soon(mirrored->source);
}

/* A fetch can be stuck on a leader that was cut off and has been replaced. */
static void check_route(struct mirrored *mirrored) {
  struct source_route route;
  error_code code = source_locate(mirrored->source, mirrored->status, &route, NULL);
  if (code ? code != ERR_MIRROR_SOURCE_NOT_AVAILABLE
           : route.leader_epoch > mirrored->copying.route.leader_epoch)
    copying_reset(mirrored);
  mirrored_advance(mirrored);
}

static void on_source_news(void *context, bool is_refresh) {
  struct mirrored *mirrored = context;
  if (env_timer_is_armed(&mirrored->failure.retry_timer))
    reconsider_backoff(mirrored);
  else if (is_refresh && mirrored->copying.step == COPY_AWAITS_METADATA)
    begin_comparing(mirrored);
  else if (is_refresh && mirrored->copying.step != COPY_IDLE)
    check_route(mirrored);
}

void copying_init(struct mirrored *mirrored) {
  mirrored->copying = (struct copying){
      .watcher = {.on_news = on_source_news, .context = mirrored},
      .target = {.on_answer = on_answer, .on_dropped = on_dropped, .context = mirrored},
      .source_high_watermark = -1,
      .blocking_epoch = LOG_NO_EPOCH,
  };
  source_watch(mirrored->source, &mirrored->copying.watcher, mirrored->status->topic);
}
