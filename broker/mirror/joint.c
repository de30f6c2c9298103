#include "broker/mirror/joint.h"

#include "broker/log/log.h"
#include "broker/wire/constants.h"
#include "broker/wire/old_format.h"

enum { COMMIT_POLL_MS = 200 };

struct joint_search {
  struct joint_query query;
  struct env *env;
  struct joint joint;
  int64_t epoch_bound;
  /* The joint lies from `low` to `high`, both included. */
  int64_t low;
  int64_t high;
  int64_t guess; /* where to look next, or -1 for the middle */
  bool found_equal;
  bool met_cleaned;
  struct batch_header probed;
  struct call call;
  struct env_timer timer;
};

void joint_search_cancel(struct joint_search *search) {
  if (!search)
    return;
  call_cancel(&search->call);
  env_timer_stop(search->env, &search->timer);
  free(search);
}

static void finish(struct joint_search *search) {
  struct joint_query query = search->query;
  struct joint joint = search->joint;
  joint_search_cancel(search);
  query.done(query.context, &joint);
}

static void fail(struct joint_search *search, error_code code, const char *reason) {
  search->joint.error = code;
  search->joint.reason = reason ? reason : error_name(code);
  finish(search);
}

/* Ends the search if the exchange failed. */
static bool exchange_failed(struct joint_search *search, const struct reply *reply) {
  if (!reply->error)
    return false;
  search->query.route.link->is_down = true;
  fail(search, reply->error, reply->reason);
  return true;
}

static void ask(struct joint_search *search, const struct wire_api *api, const void *request,
                reply_callback on_reply) {
  struct source_link *link = search->query.route.link;
  struct exchange exchange = {.api = api,
                              .request = request,
                              .timeout_ms = link->source->config.request_timeout_ms,
                              .on_reply = on_reply,
                              .context = search};
  client_send(link->client, &exchange, &search->call);
}

static void ask_epoch_end(struct joint_search *search, int32_t epoch, reply_callback on_reply) {
  const struct joint_query *query = &search->query;
  struct offset_for_leader_epoch_request_partition partition = {query->partition->index,
                                                                query->route.leader_epoch, epoch};
  struct offset_for_leader_epoch_request_topic topic = {query->partition->topic, &partition, 1};
  struct offset_for_leader_epoch_request request = {NO_NODE, &topic, 1};
  ask(search, &offset_for_leader_epoch_api, &request, on_reply);
}

/* NULL if it has ended the search. */
static const struct offset_for_leader_epoch_response_partition *
epoch_end_of(struct joint_search *search, const struct reply *reply) {
  if (exchange_failed(search, reply))
    return NULL;
  const struct offset_for_leader_epoch_response *response = reply->response;
  const struct offset_for_leader_epoch_response_partition *answer =
      response->topics_count == 1 && response->topics[0].partitions_count == 1
          ? response->topics[0].partitions
          : NULL;
  if (answer && !answer->error_code && answer->end_offset >= 0)
    return answer;
  fail(search, answer && answer->error_code ? answer->error_code : ERR_UNKNOWN_LEADER_EPOCH, NULL);
  return NULL;
}

static void conclude(struct joint_search *search) {
  const struct log *log = search->query.partition->log;
  struct joint *joint = &search->joint;
  bool saw_all = !search->met_cleaned && joint->source_start <= log_start_offset(log);
  joint->is_proven = search->found_equal || saw_all;
  if (search->met_cleaned && search->query.was_aligned)
    joint->offset = search->epoch_bound;
  else if (!search->found_equal && saw_all)
    joint->offset = joint->source_start; /* they differ from their start */
  else
    joint->offset = min_i64(search->low, search->epoch_bound);
  finish(search);
}

/* ---- Last: compare batches ---- */

static void probe(void *context);

/* The CRC stands for the records, and the header has all that it does not cover. */
static void judge(struct joint_search *search, const uint8_t *theirs) {
  const uint8_t *ours = search->probed.bytes;
  if (memcmp(ours, theirs, BATCH_HEADER_BYTES) == 0) {
    search->found_equal = true;
    search->low = batch_next_offset(ours);
    return;
  }
  ENV_PROBE(search->env, "mirror.batches-differ");
  bool same_origin = batch_base_offset(theirs) == batch_base_offset(ours) &&
                     batch_last_offset(theirs) == batch_last_offset(ours) &&
                     batch_leader_epoch(theirs) == batch_leader_epoch(ours);
  search->met_cleaned |=
      batch_base_offset(theirs) > batch_last_offset(ours) ||
      (same_origin && (batch_was_compacted(theirs) || batch_was_compacted(ours)));
  search->high = batch_base_offset(ours);
}

/* An old message is compared in the form in which it would have been stored. */
static bool judge_first(struct joint_search *search, struct bytes records) {
  struct upgrader upgrader = {0};
  const uint8_t *theirs = NULL;
  if (records.size >= BATCH_HEADER_BYTES && batch_header_is_sound(records.data))
    theirs = records.data;
  else
    upgrader_next(&upgrader, &records, batch_leader_epoch(search->probed.bytes), &theirs, NULL);
  bool is_sound = theirs != NULL;
  if (is_sound)
    judge(search, theirs);
  upgrader_free(&upgrader);
  return is_sound;
}

static void on_probe(void *context, const struct reply *reply) {
  struct joint_search *search = context;
  if (exchange_failed(search, reply))
    return;
  const struct fetch_response *response = reply->response;
  if (response->responses_count != 1 || response->responses[0].partitions_count != 1) {
    fail(search, response->error_code ? response->error_code : ERR_UNKNOWN_SERVER_ERROR, NULL);
    return;
  }
  const struct fetch_response_partition *answer = response->responses[0].partitions;
  struct bytes records = answer->records.bytes;
  if (answer->error_code) {
    fail(search, answer->error_code, NULL);
  } else if (records.size == 0) {
    ENV_PROBE(search->env, "mirror.probe-above-source-watermark");
    env_timer_start(search->env, &search->timer, COMMIT_POLL_MS);
  } else if (!judge_first(search, records)) {
    fail(search, ERR_CORRUPT_MESSAGE, "the source sent no sound batch");
  } else {
    search->guess = -1;
    probe(search);
  }
}

/* Finds a local batch that reaches above `low` and ends by `high`, near the guess. */
static error_code pick_batch(struct joint_search *search) {
  struct log *log = search->query.partition->log;
  const uint8_t *batch = search->probed.bytes;
  if (search->low >= search->high)
    return ERR_OFFSET_OUT_OF_RANGE;
  int64_t offset = search->guess > search->low && search->guess <= search->high
                       ? search->guess - 1
                       : search->low + (search->high - search->low) / 2;
  error_code code = log_batch_at(log, offset, &search->probed);
  if (!code && batch_next_offset(batch) > search->high)
    code = log_batch_before(log, search->high, &search->probed);
  return !code && batch_next_offset(batch) <= search->low ? ERR_OFFSET_OUT_OF_RANGE : code;
}

static void probe(void *context) {
  struct joint_search *search = context;
  const struct joint_query *query = &search->query;
  error_code code = pick_batch(search);
  if (code == ERR_OFFSET_OUT_OF_RANGE) {
    conclude(search);
    return;
  }
  if (code) {
    fail(search, code, "the local log cannot be read");
    return;
  }
  struct fetch_request_partition partition = fetch_request_partition_default;
  partition.partition = query->partition->index;
  partition.current_leader_epoch = query->route.leader_epoch;
  partition.fetch_offset =
      max_i64(batch_base_offset(search->probed.bytes), search->joint.source_start);
  partition.partition_max_bytes = BATCH_HEADER_BYTES; /* one batch comes whole regardless */
  struct fetch_request request = fetch_request_default;
  request.topics =
      &(struct fetch_request_topic){query->partition->topic, query->route.topic_id, &partition, 1};
  request.topics_count = 1;
  ask(search, &fetch_api, &request, on_probe);
}

/* ---- Third: the bound that the epochs give ---- */

static void on_epoch_end(void *context, const struct reply *reply) {
  struct joint_search *search = context;
  const struct log *log = search->query.partition->log;
  const struct offset_for_leader_epoch_response_partition *answer = epoch_end_of(search, reply);
  if (!answer)
    return;
  search->epoch_bound =
      min_i64(answer->end_offset, log_end_of_epoch(log, answer->leader_epoch).end_offset);
  search->low = max_i64(log_start_offset(log), search->joint.source_start);
  search->high = search->epoch_bound;
  int64_t guess = search->query.first_guess;
  search->guess = guess > search->low ? min_i64(guess, search->high) : search->high;
  probe(search);
}

/* ---- Second: where the source's log ends ---- */

/* Before the comparison, or what a source that is catching up appends meanwhile would look like
 * other records after the joint. */
static void on_source_end(void *context, const struct reply *reply) {
  struct joint_search *search = context;
  const struct joint_query *query = &search->query;
  const struct offset_for_leader_epoch_response_partition *answer = epoch_end_of(search, reply);
  if (!answer)
    return;
  search->joint.source_end = answer->end_offset;
  /* Kafka answers "undefined" above its own epoch. */
  ask_epoch_end(search, min_i32(log_last_epoch(query->partition->log), query->route.leader_epoch),
                on_epoch_end);
}

/* ---- First: where the source's log starts ---- */

static void on_source_start(void *context, const struct reply *reply) {
  struct joint_search *search = context;
  if (exchange_failed(search, reply))
    return;
  const struct list_offsets_response *response = reply->response;
  const struct list_offsets_response_partition *answer =
      response->topics_count == 1 && response->topics[0].partitions_count == 1
          ? response->topics[0].partitions
          : NULL;
  if (!answer || answer->error_code || answer->offset < 0) {
    fail(search, answer && answer->error_code ? answer->error_code : ERR_OFFSET_NOT_AVAILABLE,
         NULL);
    return;
  }
  search->joint.source_start = answer->offset;
  const struct log *log = search->query.partition->log;
  if (log_last_epoch(log) != LOG_NO_EPOCH) {
    ask_epoch_end(search, search->query.route.leader_epoch, on_source_end);
    return;
  }
  search->joint.offset = log_end_offset(log); /* an empty log needs no proof */
  search->joint.is_proven = true;
  finish(search);
}

struct joint_search *joint_search_start(const struct joint_query *query) {
  struct joint_search *search = NEW(struct joint_search);
  search->query = *query;
  search->env = query->route.link->source->context->env;
  search->timer = env_timer_of(probe, search);
  struct list_offsets_request_partition partition = {query->partition->index,
                                                     query->route.leader_epoch, TIMESTAMP_EARLIEST};
  struct list_offsets_request_topic topic = {query->partition->topic, &partition, 1};
  struct list_offsets_request request = {NO_NODE, READ_UNCOMMITTED, &topic, .topics_count = 1};
  ask(search, &list_offsets_api, &request, on_source_start);
  return search;
}
