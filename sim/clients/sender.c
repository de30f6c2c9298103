#include "sim/clients/sender.h"

#include "broker/wire/messages/records.h"
#include "sim/clients/sequences.h"

/* The Java client's defaults. */
enum { MAX_REQUESTS_IN_FLIGHT = 5, MAX_REQUEST_BYTES = 1 << 20 };

/* The last before KIP-890, from which a Produce adds its partition to the transaction. */
enum { OLDER_PRODUCE_VERSION = 11 };

/* One Produce request. It carries one batch of each of its partitions. */
struct flight {
  struct sender *sender;
  struct client *client;
  VECTOR(struct outgoing_partition *) partitions;
  struct flight *prev, *next;
};

/* ---- Outcomes ---- */

static bool is_transactional(const struct sender *sender) {
  return sender->options->transactions.id != NULL;
}

static void finish_batch(struct sender *sender, const struct outgoing_partition *partition,
                         struct outgoing_batch *batch) {
  batch->bytes = batch_builder_finish(&batch->builder, &sender->codecs);
  batch->record = history_batch_sent(sender->history, partition->topic->name, partition->index,
                                     batch->bytes, sender->options->acks);
  if (is_transactional(sender))
    history_transaction_wrote(sender->transaction.record, batch->record);
}

static void fail_batch(struct sender *sender, struct outgoing_partition *partition,
                       struct outgoing_batch *batch, error_code error) {
  if (!batch->record)
    finish_batch(sender, partition, batch);
  if (sender->transaction.error == ERR_NONE)
    sender->transaction.error = error;
  history_batch_failed(batch->record);
  sequences_note_failed(partition, batch);
  accumulator_release(&sender->accumulator, partition, batch);
}

static void settle_batch(struct sender *sender, struct outgoing_partition *partition,
                         struct outgoing_batch *batch, error_code error, int64_t base_offset) {
  batch->flight = NULL;
  if (LIKELY(error == ERR_NONE) || error == ERR_DUPLICATE_SEQUENCE_NUMBER) {
    history_batch_acked(batch->record, error == ERR_NONE ? base_offset : -1);
    sequences_note_stored(partition);
    accumulator_release(&sender->accumulator, partition, batch);
    return;
  }
  bool is_about_sequence = batch->has_sequence && sequences_note_refused(partition, batch, error);
  /* Only its coordinator can give a transactional producer the epoch to renumber in. */
  if (is_transactional(sender) && partition->must_renumber)
    is_about_sequence = partition->must_renumber = false;
  if (!is_about_sequence && !error_is_retriable(error)) {
    ENV_PROBE(sender->env, "producer-batch-refused");
    fail_batch(sender, partition, batch, error);
    return;
  }
  ENV_PROBE(sender->env, "producer-batch-retried");
  if (!is_about_sequence)
    brokers_refresh(&sender->brokers);
  int64_t backoff_ms =
      env_backoff_ms(sender->env, RETRY_BACKOFF_MS, RETRY_BACKOFF_MAX_MS, batch->attempts - 1);
  batch->due_ms = env_now_ms(sender->env) + backoff_ms;
}

/* NULL if it has been settled, or has expired. */
static struct outgoing_batch *batch_on(const struct flight *flight,
                                       const struct outgoing_partition *partition) {
  for (struct outgoing_batch *batch = partition->batches; batch && batch->bytes;
       batch = batch->next)
    if (batch->flight == flight)
      return batch;
  return NULL;
}

static struct outgoing_topic *topic_of(const struct sender *sender,
                                       const struct produce_response_topic *answer) {
  bool has_id = !uuid_is_zero(answer->topic_id);
  for (size_t i = 0; i < sender->options->topics.count; i++) {
    struct outgoing_topic *topic = &sender->accumulator.topics[i];
    if (has_id ? uuid_equal(topic->id, answer->topic_id) : text_equal(topic->name, answer->name))
      return topic;
  }
  return NULL;
}

static void settle_topic(const struct flight *flight, const struct produce_response_topic *answer) {
  struct outgoing_topic *topic = topic_of(flight->sender, answer);
  for (int32_t i = 0; topic && i < answer->partition_responses_count; i++) {
    const struct produce_response_partition *result = &answer->partition_responses[i];
    if ((size_t)result->index >= topic->partitions.count)
      continue;
    struct outgoing_partition *partition = topic->partitions.items[result->index];
    struct outgoing_batch *batch = batch_on(flight, partition);
    if (batch)
      settle_batch(flight->sender, partition, batch, result->error_code, result->base_offset);
  }
}

static void on_produced(void *context, const struct reply *reply) {
  struct flight *flight = context;
  struct sender *sender = flight->sender;
  const struct produce_response *response = reply->response;
  for (int32_t i = 0; response && i < response->responses_count; i++)
    settle_topic(flight, &response->responses[i]);
  /* With acks=0 there is neither a response nor an error. */
  error_code error_of_rest = response ? ERR_UNKNOWN_TOPIC_OR_PARTITION : reply->error;
  for (size_t i = 0; i < flight->partitions.count; i++) {
    struct outgoing_batch *batch = batch_on(flight, flight->partitions.items[i]);
    if (batch)
      settle_batch(sender, flight->partitions.items[i], batch, error_of_rest, -1);
  }
  DL_DELETE(sender->flights, flight);
  LL_PREPEND(sender->spare_flights, flight);
  sender->on_progress(sender);
}

/* ---- The producer id ---- */

static void on_identity(void *context, const struct reply *reply) {
  struct sender *sender = context;
  const struct init_producer_id_response *response = reply->response;
  if (response && response->error_code == ERR_NONE)
    sender->identity = (struct producer_identity){response->producer_id, response->producer_epoch};
  else
    sender->identity_due_ms = env_now_ms(sender->env) + RETRY_BACKOFF_MS;
  sender->on_progress(sender);
}

/* Returns when to come back, or INT64_MAX. */
static int64_t ensure_identity(struct sender *sender, int64_t now_ms) {
  if (!sender->options->idempotent || is_transactional(sender) ||
      sender->identity.id != NO_PRODUCER_ID || call_is_running(&sender->identity_call))
    return INT64_MAX;
  if (now_ms < sender->identity_due_ms)
    return sender->identity_due_ms;
  struct init_producer_id_request request = init_producer_id_request_default;
  request.transaction_timeout_ms = INT32_MAX;
  cluster_client_send(sender->brokers.cluster, &(struct destination){.kind = TO_ANY_BROKER},
                      &(struct exchange){.api = &init_producer_id_api,
                                         .request = &request,
                                         .timeout_ms = sender->options->request_timeout_ms,
                                         .on_reply = on_identity,
                                         .context = sender},
                      &sender->identity_call);
  return INT64_MAX;
}

/* ---- Sending ---- */

/* The partition's batch whose turn it is, due or not. A retry waits until it is the oldest, and
 * nothing overtakes a batch that is on its way to a former leader. */
static struct outgoing_batch *next_batch(struct sender *sender,
                                         struct outgoing_partition *partition) {
  struct outgoing_batch *batch = partition->batches;
  for (; batch && batch->flight; batch = batch->next)
    if (batch->flight->client != partition->client)
      return NULL;
  if (!batch || (batch->attempts > 0 && batch != partition->batches))
    return NULL;
  if (sender->transaction.flow == FLOW_OLDER && partition->enrolment != ENROLLED)
    return NULL;
  /* Waiting for the first answer would mask that bug, so it goes ahead as the Java client does. */
  if (env_planted_bug(sender->env, "first-batch-any-sequence"))
    partition->is_established = true;
  if (sender->options->idempotent && !sequences_admit(&sender->identity, partition, batch))
    return NULL;
  return batch;
}

static void seal(struct sender *sender, struct outgoing_partition *partition,
                 struct outgoing_batch *batch) {
  struct batch_options *options = &batch->builder.options;
  if (sender->options->idempotent) {
    options->has_producer = true;
    options->transactional = is_transactional(sender);
    options->producer_id = partition->identity.id;
    options->producer_epoch = partition->identity.epoch;
    options->base_sequence = sequences_take(partition, batch);
  }
  if (batch->bytes) {
    ENV_PROBE(sender->env, "producer-batch-renumbered");
    batch_set_producer(batch->bytes, options->producer_id, options->producer_epoch,
                       options->base_sequence);
    history_batch_resealed(batch->record, batch->bytes);
    return;
  }
  finish_batch(sender, partition, batch);
  sender->transaction.is_started = true;
}

static struct flight *begin_flight(struct sender *sender, struct client *client) {
  struct flight *flight = sender->spare_flights;
  if (flight)
    sender->spare_flights = flight->next;
  else
    flight = NEW(struct flight);
  flight->sender = sender;
  flight->client = client;
  flight->partitions.count = 0;
  DL_APPEND(sender->flights, flight);
  return flight;
}

/* Returns the batch's size. */
static size_t board(struct flight *flight, struct outgoing_partition *partition,
                    struct outgoing_batch *batch) {
  if (!batch->bytes || (flight->sender->options->idempotent && !batch->has_sequence))
    seal(flight->sender, partition, batch);
  batch->flight = flight;
  batch->attempts++;
  batch->was_sent_first = batch == partition->batches;
  *VECTOR_PUSH(&flight->partitions) = partition;
  return batch_size(batch->bytes);
}

static void send_flight(struct sender *sender, struct flight *flight) {
  size_t count = flight->partitions.count;
  arena_reset(&sender->arena);
  struct produce_request_partition *data = arena_allocate(&sender->arena, count * sizeof *data);
  struct produce_request request = {
      .transactional_id = sender->options->transactions.id,
      .acks = sender->options->acks,
      .timeout_ms = sender->options->request_timeout_ms,
      .topic_data = arena_allocate(&sender->arena, count * sizeof *request.topic_data)};
  const struct outgoing_topic *topic = NULL;
  for (size_t i = 0; i < count; i++) {
    const struct outgoing_partition *partition = flight->partitions.items[i];
    data[i] = (struct produce_request_partition){
        .index = partition->index, .records = {batch_bytes(batch_on(flight, partition)->bytes)}};
    if (partition->topic != topic) {
      topic = partition->topic;
      request.topic_data[request.topic_data_count++] = (struct produce_request_topic){
          .name = topic->name, .topic_id = topic->id, .partition_data = &data[i]};
    }
    request.topic_data[request.topic_data_count - 1].partition_data_count++;
  }
  client_send(flight->client,
              &(struct exchange){
                  .api = &produce_api,
                  .request = &request,
                  .timeout_ms = sender->options->request_timeout_ms,
                  .max_version = sender->transaction.flow == FLOW_OLDER ? OLDER_PRODUCE_VERSION : 0,
                  .has_no_response = sender->options->acks == 0,
                  .on_reply = on_produced,
                  .context = flight},
              NULL);
}

/* The batch that is due goes, and with it those of the same broker that only linger. */
static void send_to_leader(struct sender *sender, struct outgoing_partition *due, int64_t now_ms) {
  struct flight *flight = begin_flight(sender, due->client);
  size_t size_bytes = board(flight, due, next_batch(sender, due));
  size_t topic_count = sender->options->topics.count;
  size_t first_topic = (size_t)(due->topic - sender->accumulator.topics);
  for (size_t i = 0; i < topic_count; i++) {
    struct outgoing_topic *topic = &sender->accumulator.topics[(first_topic + i) % topic_count];
    for (struct outgoing_partition *other = topic->busy; other && size_bytes < MAX_REQUEST_BYTES;
         other = other->next) {
      if (other == due || other->client != due->client)
        continue;
      struct outgoing_batch *batch = next_batch(sender, other);
      if (batch && (batch->attempts == 0 || batch->due_ms <= now_ms))
        size_bytes += board(flight, other, batch);
    }
  }
  send_flight(sender, flight);
}

/* Returns when its next batch is due, or INT64_MAX if only an answer can let it go on. */
static int64_t drain(struct sender *sender, struct outgoing_partition *partition, int64_t now_ms) {
  if (!partition->client) {
    brokers_refresh(&sender->brokers);
    return INT64_MAX;
  }
  for (struct outgoing_batch *batch; (batch = next_batch(sender, partition));) {
    if (batch->due_ms > now_ms && !(sender->is_flushing && batch->attempts == 0))
      return batch->due_ms;
    if (client_queue_length(partition->client) >= MAX_REQUESTS_IN_FLIGHT)
      break;
    send_to_leader(sender, partition, now_ms);
  }
  return INT64_MAX;
}

static int64_t expiry_ms(const struct sender *sender, const struct outgoing_batch *batch) {
  return batch->opened_ms + sender->options->delivery_timeout_ms;
}

static int64_t run_partition(struct sender *sender, struct outgoing_partition *partition,
                             int64_t now_ms) {
  while (expiry_ms(sender, partition->batches) <= now_ms) {
    ENV_PROBE(sender->env, "producer-batch-expired");
    fail_batch(sender, partition, partition->batches, ERR_REQUEST_TIMED_OUT);
    /* A transaction that has lost a batch must send no later one. */
    if (!partition->batches || is_transactional(sender))
      return partition->batches ? now_ms : INT64_MAX;
  }
  int64_t due_ms = drain(sender, partition, now_ms);
  return min_i64(due_ms, expiry_ms(sender, partition->batches));
}

int64_t sender_run(struct sender *sender, int64_t now_ms) {
  int64_t wake_ms = INT64_MAX;
  for (size_t i = 0; i < sender->options->topics.count; i++) {
    struct outgoing_topic *topic = &sender->accumulator.topics[i];
    if (topic->partition_count == 0)
      brokers_refresh(&sender->brokers);
    struct outgoing_partition *partition, *next;
    DL_FOREACH_SAFE (topic->busy, partition, next)
      wake_ms = min_i64(wake_ms, run_partition(sender, partition, now_ms));
  }
  return min_i64(wake_ms, ensure_identity(sender, now_ms));
}

/* ---- Life ---- */

static void on_metadata(void *context) {
  struct sender *sender = context;
  accumulator_learn(&sender->accumulator, &sender->brokers);
  sender->on_progress(sender);
}

void sender_open(struct sender *sender, struct sim_node *node,
                 const struct producer_options *options, struct history_client *history,
                 void (*on_progress)(struct sender *sender)) {
  *sender = (struct sender){.env = node->env,
                            .options = options,
                            .history = history,
                            .identity = {NO_PRODUCER_ID, 0},
                            .identity_due_ms = INT64_MIN,
                            .on_progress = on_progress};
  accumulator_init(&sender->accumulator, options, node);
  brokers_open(&sender->brokers,
               &(struct brokers_options){.node = node,
                                         .cluster = options->cluster,
                                         .user = options->user,
                                         .topics = options->topics,
                                         .request_timeout_ms = options->request_timeout_ms,
                                         .allows_auto_creation = true,
                                         .on_metadata = on_metadata,
                                         .context = sender});
}

static void free_flights(struct flight *flights) {
  for (struct flight *flight = flights, *next; flight; flight = next) {
    next = flight->next;
    free(flight->partitions.items);
    free(flight);
  }
}

void sender_free(struct sender *sender) {
  brokers_close(&sender->brokers);
  free_flights(sender->flights);
  free_flights(sender->spare_flights);
  accumulator_free(&sender->accumulator);
  codecs_free(&sender->codecs);
  arena_free(&sender->arena);
}

void sender_reopen(struct sender *sender) {
  for (struct history_batch *batch; (batch = sender_take_unanswered(sender));)
    history_batch_failed(batch);
  struct sim_node *node = sender->brokers.options.node;
  sender_free(sender);
  sender_open(sender, node, sender->options, sender->history, sender->on_progress);
}

void sender_drop_unsent(struct sender *sender) {
  for (size_t i = 0; i < sender->options->topics.count; i++) {
    struct outgoing_partition *partition, *next;
    DL_FOREACH_SAFE (sender->accumulator.topics[i].busy, partition, next)
      while (partition->batches && !partition->batches->prev->bytes)
        accumulator_release(&sender->accumulator, partition, partition->batches->prev);
  }
}

struct history_batch *sender_take_unanswered(struct sender *sender) {
  for (size_t i = 0; i < sender->options->topics.count; i++)
    for (struct outgoing_partition *partition; (partition = sender->accumulator.topics[i].busy);) {
      struct history_batch *record = partition->batches->record;
      accumulator_release(&sender->accumulator, partition, partition->batches);
      if (record)
        return record;
    }
  return NULL;
}
