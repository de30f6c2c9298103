#include "sim/clients/processor.h"

#include "sim/clients/application.h"
#include "sim/clients/transactor.h"

struct processor {
  struct history *history;
  struct consumer_group *group;
  struct producer_options output;
  struct transaction_counts counts;
};

/* How far the open transaction has read a partition. */
struct progress {
  const char *topic; /* one of the group's options */
  int32_t index;
  struct position end;
};

/* One process of a member. */
struct worker {
  struct consumer *consumer;
  struct producer_options output;
  struct sender sender;
  struct transactor transactor;
  struct codecs codecs;
  struct env_timer timer;
  VECTOR(struct progress) progress;
  bool has_uncommitted; /* the consumer has read beyond what is known to be committed */
  int64_t resume_ms;    /* the end of its backoff after a transaction that did not commit */
  bool is_paused;
  bool is_revoking;
};

/* ---- Ending a transaction ---- */

static void end_transaction(struct worker *worker) {
  struct arena arena = {0};
  size_t count = worker->progress.count;
  struct consumer_identity member = consumer_identity(worker->consumer);
  struct txn_offset_commit_request request = {
      .group_id = worker->consumer->options->group_id,
      .generation_id = member.generation,
      .member_id = member.member_id,
      .group_instance_id = member.instance_id,
      .topics = WIRE_NEW(&arena, txn_offset_commit_request_topic, count)};
  for (size_t i = 0; i < count; i++) {
    const struct progress *progress = &worker->progress.items[i];
    struct txn_offset_commit_request_topic *topic = request.topics;
    while (topic < request.topics + request.topics_count && topic->name != progress->topic)
      topic++;
    if (topic == request.topics + request.topics_count)
      request.topics[request.topics_count++] = (struct txn_offset_commit_request_topic){
          progress->topic, WIRE_NEW(&arena, txn_offset_commit_request_partition, count), 0};
    topic->partitions[topic->partitions_count++] = (struct txn_offset_commit_request_partition){
        progress->index, progress->end.offset, progress->end.epoch, bytes_of_text("")};
  }
  transactor_end(&worker->transactor, &request);
  arena_free(&arena);
}

/* After anything but a commit, the coordinator says where to go on from. It can say so only once a
 * transaction of unknown outcome has ended, which the new producer's start sees to. */
static void follow_outcome(struct worker *worker) {
  if (!worker->has_uncommitted || worker->transactor.state != TRANSACTOR_READY)
    return;
  worker->has_uncommitted = false;
  worker->progress.count = 0;
  if (worker->transactor.was_committed)
    return;
  worker->resume_ms = env_now_ms(worker->sender.env) + RETRY_BACKOFF_MS;
  consumer_rewind(worker->consumer);
}

/* ---- Running ---- */

static bool can_take_input(const struct worker *worker) {
  const struct accumulator *accumulator = &worker->sender.accumulator;
  return transactor_takes_records(&worker->transactor) &&
         env_now_ms(worker->sender.env) >= worker->resume_ms &&
         accumulator->topics->partition_count > 0 &&
         accumulator->buffered_bytes < worker->output.buffer_bytes;
}

static void set_paused(struct worker *worker, bool is_paused) {
  if (worker->is_paused == is_paused)
    return;
  worker->is_paused = is_paused;
  consumer_pause(worker->consumer, is_paused);
}

/* The consumer may call back, so it is spoken to last. */
static void on_timer(void *context) {
  struct worker *worker = context;
  struct transactor *transactor = &worker->transactor;
  int64_t now_ms = env_now_ms(worker->sender.env);
  if (transactor_end_due_ms(transactor) <= now_ms ||
      (worker->is_revoking && transactor->state == TRANSACTOR_OPEN))
    end_transaction(worker);
  int64_t due_ms = transactor_run(transactor, now_ms);
  due_ms = min_i64(due_ms, transactor_end_due_ms(transactor));
  follow_outcome(worker);
  if (worker->resume_ms > now_ms)
    due_ms = min_i64(due_ms, worker->resume_ms);
  if (due_ms != INT64_MAX)
    env_timer_start(worker->sender.env, &worker->timer, due_ms - now_ms);
  set_paused(worker, !can_take_input(worker));
  if (worker->is_revoking && !transactor_is_in_transaction(transactor)) {
    worker->is_revoking = false;
    consumer_revoked(worker->consumer);
  }
}

/* Nothing may be delivered between a change of the transaction and the timer that acts on it. */
static void wake(struct worker *worker) {
  if (!can_take_input(worker))
    set_paused(worker, true);
  env_timer_start(worker->sender.env, &worker->timer, 0);
}

static void on_progress(struct sender *sender) {
  wake(CONTAINER_OF(sender, struct worker, sender));
}

/* ---- What the consumer asks ---- */

static void note_progress(struct worker *worker, const struct delivery *delivery) {
  struct progress now = {delivery->partition->topic, delivery->partition->index, delivery->end};
  for (size_t i = 0; i < worker->progress.count; i++) {
    struct progress *progress = &worker->progress.items[i];
    if (progress->topic == now.topic && progress->index == now.index) {
      *progress = now;
      return;
    }
  }
  *VECTOR_PUSH(&worker->progress) = now;
}

/* Compaction leaves gaps in a batch, so each record is told by itself. */
static void copy_records(struct worker *worker, const struct delivery *delivery,
                         const uint8_t *bytes) {
  struct sender *sender = &worker->sender;
  struct outgoing_record copy = {.made_ms = env_now_ms(sender->env),
                                 .timestamp = env_wall_ms(sender->env)};
  struct record_reader reader = record_reader_of(bytes, &worker->codecs);
  for (struct record record; record_next(&reader, &record);) {
    if (record.offset < delivery->from_offset || record.offset >= delivery->end.offset)
      continue;
    copy.key = record.key;
    copy.value = record.value;
    accumulator_append(&sender->accumulator, sender->accumulator.topics, &copy);
    history_transaction_consumed(sender->transaction.record, worker->consumer->history,
                                 delivery->batch, delivery->base_offset, record.offset,
                                 record.offset + 1);
  }
}

static void on_delivery(void *instance, const struct delivery *delivery, const uint8_t *bytes) {
  struct worker *worker = instance;
  if (worker->transactor.state == TRANSACTOR_READY) {
    if (delivery->is_skipped) /* not worth a transaction */
      return;
    transactor_begin(&worker->transactor);
    worker->has_uncommitted = true;
  }
  ASSERT(worker->transactor.state == TRANSACTOR_OPEN);
  note_progress(worker, delivery);
  if (!delivery->is_skipped)
    copy_records(worker, delivery, bytes);
  wake(worker);
}

static void on_revoke(void *instance) {
  struct worker *worker = instance;
  worker->is_revoking = true;
  wake(worker);
}

/* A commit under way goes on, as it would between two polls: the group must refuse its offsets. */
static void on_lost(void *instance) {
  struct worker *worker = instance;
  worker->is_revoking = false;
  transactor_abort(&worker->transactor);
  wake(worker);
}

static void *start_worker(void *context, struct consumer *consumer) {
  struct processor *processor = context;
  struct worker *worker = NEW(struct worker);
  worker->consumer = consumer;
  worker->timer = env_timer_of(on_timer, worker);
  worker->output = processor->output;
  worker->output.cluster = consumer->options->cluster;
  worker->output.transactions.id = consumer->node->name;
  struct history_client_spec spec = {ROLE_OUTPUT, consumer->node->name,
                                     .cluster = worker->output.cluster};
  sender_open(&worker->sender, consumer->node, &worker->output,
              history_client_started(processor->history, &spec), on_progress);
  transactor_open(&worker->transactor, &worker->sender, &processor->counts);
  wake(worker);
  return worker;
}

static void free_worker(void *instance) {
  struct worker *worker = instance;
  env_timer_stop(worker->sender.env, &worker->timer);
  transactor_free(&worker->transactor);
  sender_free(&worker->sender);
  codecs_free(&worker->codecs);
  free(worker->progress.items);
  free(worker);
}

static const struct consumer_application APPLICATION = {.start = start_worker,
                                                        .free = free_worker,
                                                        .on_delivery = on_delivery,
                                                        .on_revoke = on_revoke,
                                                        .on_lost = on_lost};

/* ---- The interface ---- */

static error_code check_options(const struct processor_options *options, struct error *error) {
  for (size_t i = 0; i < options->group.topics.count; i++)
    if (text_equal(options->group.topics.items[i], options->output_topic))
      return error_set(error, ERR_INVALID_CONFIG, "it would read its own output in '%s' for ever",
                       options->output_topic);
  return transaction_options_check(&options->transactions, error);
}

struct processor *processor_create(struct history *history, const struct processor_options *options,
                                   struct error *error) {
  if (check_options(options, error) != ERR_NONE)
    return NULL;
  struct processor *processor = NEW(struct processor);
  processor->history = history;
  processor->output = producer_default_options();
  processor->output.topics =
      client_topics_copy((struct text_list){(char *[]){(char *)options->output_topic}, 1});
  processor->output.user = options->group.user;
  processor->output.transactions = options->transactions;
  struct consumer_group_options group = options->group;
  group.isolation = CONSUMER_READ_COMMITTED;
  group.commit_interval_ms = -1;
  group.application = &APPLICATION;
  group.application_context = processor;
  processor->group = consumer_group_create(history, &group, error);
  if (processor->group)
    return processor;
  processor_free(processor);
  return NULL;
}

struct consumer_group *processor_group(const struct processor *processor) {
  return processor->group;
}

void processor_free(struct processor *processor) {
  text_list_free(&processor->output.topics);
  free(processor);
}

struct transaction_counts processor_counts(const struct processor *processor) {
  return processor->counts;
}
