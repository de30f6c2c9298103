/* The task reads from the bottom upwards. */
#include "broker/mirror/sync_holds.h"

#include "broker/coordinator/coordinator.h"
#include "broker/mirror/holds.h"
#include "broker/mirror/task.h"
#include "broker/wire/messages/mirror.h"

enum { ROUND_MS = 10000, ATTEMPT_MS = 5000, FIRST_RETRY_MS = 100, LOOK_AGAIN_MS = 3000 };

struct round {
  struct task task;
  struct sync_holds_options options;
  struct sync_holds_outcome outcome;
  const struct list_holds_response *listing;
  struct properties ready; /* its keys: the topics that may get a hold; see ask_leaders() */
};

bool sync_holds_are_wanted(const struct image_mirror *mirror) {
  return mirror && text_equal(properties_get(&mirror->configs, MODE_KEY), "sync");
}

static const struct image_mirror *mirror_of(const struct source *source) {
  return image_mirror(source->context->image, source->mirror_name);
}

static bool belongs(const struct source *source, const struct image_topic *topic) {
  return topic && text_equal(topic->mirror_name, source->mirror_name);
}

static bool wants_hold(const struct source *source, const struct image_topic *topic) {
  return belongs(source, topic) && topic->mirror_desired != DESIRED_STOPPED &&
         sync_holds_are_wanted(mirror_of(source));
}

static bool is_ours(const struct source *source, const struct list_holds_response_hold *hold) {
  return hold->kind != HOLD_FENCE && text_equal(hold->mirror_name, source->mirror_name) &&
         text_equal(hold->cluster_id, source->context->image->cluster_id);
}

static void free_round(void *task) {
  properties_free(&((struct round *)task)->ready);
}

static void finish(struct round *round) {
  round->options.done(round->options.context, &round->outcome);
  task_free(round);
}

static void note_failure(struct round *round, const char *failure) {
  round->outcome.is_complete = false;
  round->outcome.failure = arena_text(&round->task.arena, failure ? failure : "it refuses");
}

/* A hold that a later command or the source's operator has changed is not this round's to mend. */
static void take_outcomes(struct round *round, const struct reply *reply) {
  const struct hold_topics_response *response = reply->response;
  if (!response || response->error_code)
    note_failure(round, response ? response->error_message : reply->reason);
  for (int32_t i = 0; response && i < response->topics_count; i++) {
    error_code code = response->topics[i].error_code;
    if (code && code != ERR_FENCED_STATE_EPOCH && code != ERR_UNKNOWN_TOPIC_OR_PARTITION)
      note_failure(round, response->topics[i].error_message);
  }
}

static void send_holds(struct round *round, const struct hold_topics_request *request,
                       reply_callback on_reply) {
  struct exchange exchange = task_exchange(&round->task, &hold_topics_api, request, on_reply, NULL);
  hold_request_send(round->options.source, &exchange, task_handle(&exchange));
}

/* ---- Last: placing ---- */

static void on_placed(void *context, const struct reply *reply) {
  struct round *round = ((struct task_call *)context)->task;
  take_outcomes(round, reply);
  finish(round);
}

static void place(struct round *round) {
  const struct source *source = round->options.source;
  const struct image *image = source->context->image;
  struct hold_topics_request request =
      hold_request_of(source, source->config.degrades ? HOLD_SYNC_DEGRADE : HOLD_SYNC_REFUSE,
                      HASH_COUNT(image->topics), &round->task.arena);
  HASH_EACH (const struct image_topic, topic, image->topics) {
    if (!wants_hold(source, topic))
      continue;
    if (properties_get(&round->ready, topic->name))
      hold_request_add(&request, topic, mirror_of(source)->sequence, &round->task.arena);
    else
      round->outcome.is_complete = false;
  }
  if (request.topics_count > 0)
    send_holds(round, &request, on_placed);
  else
    finish(round);
}

/* ---- Third: a topic gets its first hold only once it has caught up. Otherwise its writers would
 * wait for the whole first copy. ---- */

/* The partitions that one broker leads, of topics that are ready unless it says otherwise. */
struct question {
  int32_t broker;
  struct read_mirror_offsets_request request;
  const char **topics;
  struct question *next;
};

static void take_readiness(struct round *round, const struct question *question,
                           const struct read_mirror_offsets_response *response) {
  for (int32_t i = 0; i < question->request.partitions_count; i++)
    if (!response || i >= response->partitions_count || !response->partitions[i].is_ready_for_hold)
      properties_set(&round->ready, question->topics[i], NULL);
}

static void on_readiness(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  take_readiness(call->task, call->subject, reply->response);
  if (task_call_ended(call->task))
    place(call->task);
}

static void add_questions(struct round *round, const struct image_topic *topic, int32_t limit,
                          struct question **questions) {
  struct arena *arena = &round->task.arena;
  const char *name = arena_text(arena, topic->name);
  properties_set(&round->ready, name, "");
  for (int32_t i = 0; i < topic->partition_count; i++) {
    struct question *question;
    LL_SEARCH_SCALAR(*questions, question, broker, topic->partitions[i].leader);
    if (!question) {
      question = ARENA_NEW(arena, struct question, 1);
      question->broker = topic->partitions[i].leader;
      question->request.partitions = WIRE_NEW(arena, read_mirror_offsets_request_partition, limit);
      question->topics = ARENA_NEW(arena, const char *, limit);
      LL_APPEND(*questions, question);
    }
    question->topics[question->request.partitions_count] = name;
    question->request.partitions[question->request.partitions_count++] =
        (struct read_mirror_offsets_request_partition){topic->id, i};
  }
}

static struct question *list_questions(struct round *round) {
  const struct source *source = round->options.source;
  for (int32_t i = 0; i < round->listing->holds_count; i++)
    if (is_ours(source, &round->listing->holds[i]))
      properties_set(&round->ready, round->listing->holds[i].topic_name, "");
  int32_t limit = 0;
  HASH_EACH (const struct image_topic, topic, source->context->image->topics)
    limit += belongs(source, topic) ? topic->partition_count : 0;
  struct question *questions = NULL;
  HASH_EACH (const struct image_topic, topic, source->context->image->topics)
    if (wants_hold(source, topic) && !properties_get(&round->ready, topic->name))
      add_questions(round, topic, limit, &questions);
  return questions;
}

static void ask_leaders(struct round *round) {
  if (round->options.only_releases) {
    finish(round);
    return;
  }
  for (struct question *question = list_questions(round); question; question = question->next) {
    struct exchange exchange = task_exchange(&round->task, &read_mirror_offsets_api,
                                             &question->request, on_readiness, question);
    exchange.timeout_ms = min_i32(exchange.timeout_ms, LOOK_AGAIN_MS);
    if (mirror_context_send(round->task.context, question->broker, &exchange,
                            task_handle(&exchange)))
      round->task.running_count++;
    else
      take_readiness(round, question, NULL);
  }
  if (round->task.running_count == 0)
    place(round);
}

/* ---- Second: releasing ---- */

static void on_released(void *context, const struct reply *reply) {
  struct round *round = ((struct task_call *)context)->task;
  take_outcomes(round, reply);
  ask_leaders(round);
}

/* Also for a topic that shows no hold, since a request to place one may be on its way. */
static void release(struct round *round) {
  const struct source *source = round->options.source;
  const struct image *image = source->context->image;
  const struct image_mirror *mirror = mirror_of(source);
  if (!mirror) {
    finish(round);
    return;
  }
  struct hold_topics_request request = hold_request_of(
      source, HOLD_SYNC_REFUSE, HASH_COUNT(image->topics) + (size_t)round->listing->holds_count,
      &round->task.arena);
  request.releases = true;
  HASH_EACH (const struct image_topic, topic, image->topics)
    if (belongs(source, topic) && !wants_hold(source, topic))
      hold_request_add(&request, topic, mirror->sequence, &round->task.arena);
  for (int32_t i = 0; i < round->listing->holds_count; i++) {
    const struct list_holds_response_hold *hold = &round->listing->holds[i];
    /* The copy was deleted here, or has gone to another mirror, and either takes a stop first. With
     * no command since the hold, it is of a topic whose discovery this broker has yet to see. */
    if (is_ours(source, hold) && hold->sequence < mirror->sequence &&
        !belongs(source, image_topic(image, hold->topic_name)))
      request.topics[request.topics_count++] =
          (struct hold_topics_request_topic){hold->topic_name, hold->topic_id, mirror->sequence};
  }
  if (request.topics_count > 0)
    send_holds(round, &request, on_released);
  else
    ask_leaders(round);
}

/* ---- First: what the source has ---- */

static void on_listed(void *context, const struct reply *reply) {
  struct round *round = ((struct task_call *)context)->task;
  const struct list_holds_response *response = reply->response;
  if (response && !response->error_code) {
    round->listing = wire_copy(&list_holds_response_type, response, &round->task.arena);
    release(round);
    return;
  }
  bool is_moot =
      reply->error == ERR_UNSUPPORTED_VERSION &&
      (round->options.only_releases || !sync_holds_are_wanted(mirror_of(round->options.source)));
  if (!is_moot)
    note_failure(round, response ? error_name(response->error_code) : reply->reason);
  finish(round);
}

static error_code listing_error(const void *response) {
  return ((const struct list_holds_response *)response)->error_code;
}

struct task *sync_holds_start(const struct sync_holds_options *options) {
  struct round *round = task_new(options->source->context, sizeof *round, options->timeout_ms);
  round->task.release = free_round;
  round->options = *options;
  round->outcome.is_complete = true;
  struct list_holds_request request = {.timeout_ms = ATTEMPT_MS - 1000};
  struct exchange exchange =
      task_exchange(&round->task, &list_holds_api, &request, on_listed, NULL);
  struct destination destination = {
      .kind = TO_ANY_BROKER, .error_of = listing_error, .attempt_timeout_ms = ATTEMPT_MS};
  cluster_client_send(options->source->cluster, &destination, &exchange, task_handle(&exchange));
  return &round->task;
}

/* ---- The keeper ---- */

/* Discovery and promotion change the topics without a command. */
static uint64_t digest_wishes(const struct source *source) {
  uint64_t digest = (uint64_t)mirror_of(source)->sequence + 1;
  HASH_EACH (const struct image_topic, topic, source->context->image->topics)
    for (size_t i = 0; wants_hold(source, topic) && i < sizeof topic->id.bytes; i++)
      digest = digest * 1000003 + topic->id.bytes[i];
  return digest;
}

static void on_round_done(void *context, const struct sync_holds_outcome *outcome) {
  struct sync_keeper *keeper = context;
  struct env *env = keeper->source->context->env;
  keeper->task = NULL;
  if (outcome->failure && !text_equal(outcome->failure, keeper->warning))
    env_warn(env, "mirror %s cannot change its sync holds at the source: %s",
             keeper->source->mirror_name, outcome->failure);
  text_replace(&keeper->warning, outcome->failure);
  keeper->achieved = outcome->is_complete ? keeper->attempted : 0;
  keeper->failures = outcome->is_complete ? 0 : keeper->failures + 1;
  env_timer_start(env, &keeper->timer,
                  env_backoff_ms(env, FIRST_RETRY_MS, LOOK_AGAIN_MS, keeper->failures));
}

static void on_due(void *context) {
  struct sync_keeper *keeper = context;
  struct source *source = keeper->source;
  if (!mirror_of(source) || !mirror_of(source)->was_sync)
    return;
  keeper->attempted = digest_wishes(source);
  if (keeper->attempted == keeper->achieved ||
      coordinator_locate(source->context->coordinator, source->mirror_name) !=
          source->context->config->node_id)
    env_timer_start(source->context->env, &keeper->timer, LOOK_AGAIN_MS);
  else
    keeper->task = sync_holds_start(
        &(struct sync_holds_options){source, ROUND_MS, false, on_round_done, keeper});
}

void sync_keeper_init(struct sync_keeper *keeper, struct source *source) {
  *keeper = (struct sync_keeper){.source = source, .timer = env_timer_of(on_due, keeper)};
}

void sync_keeper_free(struct sync_keeper *keeper) {
  env_timer_stop(keeper->source->context->env, &keeper->timer);
  free(keeper->warning);
}

void sync_keeper_wake(struct sync_keeper *keeper) {
  keeper->failures = 0;
  if (!keeper->task && mirror_of(keeper->source)->was_sync)
    env_timer_start(keeper->source->context->env, &keeper->timer, FIRST_RETRY_MS);
}
