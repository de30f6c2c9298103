#include "broker/replica/commit.h"
#include "broker/replica/handlers.h"
#include "broker/replica/leader.h"
#include "broker/replica/lookup.h"
#include "broker/wire/batch_validation.h"

enum { ACKS_ALL = -1, FIRST_PRODUCE_WITH_ZSTD = 7, FIRST_PRODUCE_WITH_TOPIC_IDS = 13 };

/* One request, in its own arena. */
struct produce {
  struct replicas *replicas;
  struct request *request;
  struct produce_response response;
  bool any_failed;
  struct pending_commit *pending;
  int32_t waiting_count;
  struct env_timer timeout;
};

struct pending_commit {
  struct commit_waiter waiter;
  struct produce *produce;
  struct produce_response_partition *answer;
  struct pending_commit *next;
};

static void on_committed(void *context, error_code result) {
  struct pending_commit *pending = context;
  struct produce *produce = pending->produce;
  pending->answer->error_code = result;
  if (--produce->waiting_count > 0)
    return;
  env_timer_stop(produce->replicas->env, &produce->timeout);
  request_respond(produce->request, &produce->response);
}

static void on_timeout(void *context) {
  struct produce *produce = context;
  ENV_PROBE(produce->replicas->env, "produce.timed-out");
  for (struct pending_commit *pending = produce->pending; pending; pending = pending->next)
    commit_waiter_cancel(&pending->waiter);
  request_respond(produce->request, &produce->response);
}

static void await_commit(struct produce *produce, struct partition *partition, int64_t offset,
                         struct produce_response_partition *answer) {
  struct pending_commit *pending = arena_allocate(&produce->request->arena, sizeof *pending);
  *pending = (struct pending_commit){
      {.done = on_committed, .context = pending}, produce, answer, produce->pending};
  produce->pending = pending;
  produce->waiting_count++;
  answer->error_code = ERR_REQUEST_TIMED_OUT;
  partition_await_commit(partition, &pending->waiter, offset);
}

/* Clients take POLICY_VIOLATION as final, so a topic that is about to be writable gets a retriable
 * error instead. */
static error_code refuse_mirror_topic(const struct partition *partition, struct error *error) {
  const struct image_topic *topic =
      image_topic_by_id(partition->replicas->image, partition->status.topic_id);
  if (partition->is_stopping)
    return error_set(error, ERR_NOT_LEADER_OR_FOLLOWER, "Mirror %s is still stopping topic %s.",
                     topic->mirror_name, topic->name);
  return error_set(
      error, ERR_POLICY_VIOLATION,
      "Topic %s is read-only while mirror %s copies it. Stop the mirror to write to it.",
      topic->name, topic->mirror_name);
}

static error_code validate(const struct produce *produce, const struct partition *partition,
                           uint8_t *batch, size_t size, struct error *error) {
  const struct topic_config *config = &partition->topic->config;
  if (partition->topic->is_internal)
    return error_set(error, ERR_INVALID_TOPIC_EXCEPTION, "Topic %s is internal.",
                     partition->status.topic);
  if (partition->read_only)
    return refuse_mirror_topic(partition, error);
  struct batch_rules rules = {
      .max_batch_bytes = config->max_message_bytes,
      .needs_keys = config->compacts,
      .refuses_zstd = produce->request->version < FIRST_PRODUCE_WITH_ZSTD,
      .log_append_time = config->uses_log_append_time,
      .wall_ms = config->uses_log_append_time ? env_wall_ms(produce->replicas->env) : 0,
  };
  error_code code = batch_validate(batch, size, &rules, &produce->replicas->codecs, error);
  if (!code && batch_is_transactional(batch))
    return error_set(error, ERR_INVALID_TXN_STATE, "The producer has no open transaction here.");
  return code;
}

static error_code append(struct produce *produce, struct partition *partition, struct bytes records,
                         struct produce_response_partition *answer, struct error *error) {
  const struct produce_request *asked = produce->request->body;
  uint8_t *batch = (uint8_t *)records.data; /* the request owns its frame */
  error_code code = validate(produce, partition, batch, records.size, error);
  if (code)
    return code;
  if (asked->acks == ACKS_ALL && !commit_has_enough_replicas(partition))
    return error_set(error, ERR_NOT_ENOUGH_REPLICAS,
                     "The ISR has %d replicas, which is below min.insync.replicas.",
                     partition->isr.count);
  struct log_appended appended;
  code = leader_append(partition, batch, &appended, error);
  answer->log_start_offset = log_start_offset(partition->status.log);
  if (code)
    return code;
  answer->base_offset = appended.base_offset;
  if (partition->topic->config.uses_log_append_time)
    answer->log_append_time_ms = appended.max_timestamp;
  /* A duplicate waits too: its original may not be committed. */
  if (asked->acks == ACKS_ALL && appended.last_offset >= partition->status.high_watermark)
    await_commit(produce, partition, appended.last_offset + 1, answer);
  return ERR_NONE;
}

static void produce_to_partition(struct produce *produce, struct topic_reference topic,
                                 const struct produce_request_partition *asked,
                                 struct produce_response_partition *answer) {
  int16_t acks = ((const struct produce_request *)produce->request->body)->acks;
  *answer = produce_response_partition_default;
  answer->index = asked->index;
  answer->base_offset = -1;
  error_code code = ERR_INVALID_REQUIRED_ACKS;
  struct partition *partition = NULL;
  if (acks >= ACKS_ALL && acks <= 1)
    partition = lookup_leader(produce->replicas, topic, asked->index, -1, &code);
  if (partition) {
    struct error error;
    code = append(produce, partition, asked->records.bytes, answer, &error);
    if (code)
      answer->error_message = arena_text(&produce->request->arena, error.message);
  }
  if (code) {
    answer->error_code = code;
    produce->any_failed = true;
  }
}

static void produce_to_topic(struct produce *produce, const struct produce_request_topic *asked,
                             struct produce_response_topic *answer) {
  struct request *request = produce->request;
  int32_t count = asked->partition_data_count;
  struct topic_reference topic = {
      request->version >= FIRST_PRODUCE_WITH_TOPIC_IDS ? NULL : asked->name, asked->topic_id};
  *answer = (struct produce_response_topic){
      asked->name, asked->topic_id,
      arena_allocate(&request->arena, (size_t)count * sizeof *answer->partition_responses), count};
  for (int32_t i = 0; i < count; i++)
    produce_to_partition(produce, topic, &asked->partition_data[i],
                         &answer->partition_responses[i]);
}

void handle_produce(void *part, struct request *request) {
  const struct produce_request *asked = request->body;
  struct produce *produce = ARENA_NEW(&request->arena, struct produce, 1);
  struct produce_response *response = &produce->response;
  produce->replicas = part;
  produce->request = request;
  response->responses_count = asked->topic_data_count;
  response->responses =
      ARENA_NEW(&request->arena, struct produce_response_topic, asked->topic_data_count);
  for (int32_t i = 0; i < asked->topic_data_count; i++)
    produce_to_topic(produce, &asked->topic_data[i], &response->responses[i]);

  if (produce->waiting_count > 0) {
    produce->timeout = env_timer_of(on_timeout, produce);
    env_timer_start(produce->replicas->env, &produce->timeout, asked->timeout_ms);
  } else if (asked->acks != 0) {
    request_respond(request, response);
  } else if (produce->any_failed) {
    request_end_by_closing(request); /* the only way to make such a client refresh its metadata */
  } else {
    request_end_silently(request);
  }
}
