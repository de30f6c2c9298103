#include "sim/clients/transactor.h"

enum {
  MAX_BLOCK_MS = 60000, /* after which the Java client gives up on a call */
  RESTART_DELAY_MS = 500,
  /* The last versions before KIP-890, by which a broker knows the flow. */
  OLDER_ADD_PARTITIONS_VERSION = 3,
  OLDER_VERSION = 4,
};

static bool is_older_flow(const struct transactor *transactor) {
  return transactor->sender->transaction.flow == FLOW_OLDER;
}

/* ---- Errors ---- */

static bool is_fencing(error_code code) {
  return code == ERR_PRODUCER_FENCED || code == ERR_INVALID_PRODUCER_EPOCH;
}

static void on_restart_timer(void *context) {
  struct transactor *transactor = context;
  sender_reopen(transactor->sender);
  transactor->state = TRANSACTOR_INITIALIZING;
  transactor->knows_flow = false;
  transactor->sender->on_progress(transactor->sender);
}

static void fail(struct transactor *transactor, error_code code) {
  struct env *env = transactor->sender->env;
  if (is_fencing(code)) {
    ENV_PROBE(env, "producer-fenced");
    transactor->counts->fenced++;
  }
  if (transactor->state == TRANSACTOR_COMMITTING && transactor->has_sent_end) {
    ENV_PROBE(env, "producer-commit-unknown");
    transactor->counts->unknown++;
  }
  transactor->counts->restarts++;
  transactor->state = TRANSACTOR_FAILED;
  call_cancel(&transactor->call);
  env_timer_start(env, &transactor->restart_timer, RESTART_DELAY_MS);
}

static void take_abortable_error(struct transactor *transactor) {
  ENV_PROBE(transactor->sender->env, "producer-abortable-error");
  transactor->counts->abortable_errors += transactor->state != TRANSACTOR_ABORTING;
  transactor->state = TRANSACTOR_ABORTING;
}

/* For a coordinator's answer. What is retriable gets here only once its time is up. */
static void take_error(struct transactor *transactor, error_code code) {
  switch (code) {
  case ERR_UNKNOWN_MEMBER_ID:
  case ERR_ILLEGAL_GENERATION:
  case ERR_FENCED_INSTANCE_ID:
    ENV_PROBE(transactor->sender->env, "processor-offsets-fenced");
    transactor->counts->stale_offsets++;
    take_abortable_error(transactor);
    break;
  case ERR_TRANSACTION_ABORTABLE:
  case ERR_UNKNOWN_PRODUCER_ID:
  case ERR_TOPIC_AUTHORIZATION_FAILED:
  case ERR_GROUP_AUTHORIZATION_FAILED:
    take_abortable_error(transactor);
    break;
  default:
    fail(transactor, code);
  }
}

/* A partition's leader cannot tell a fenced producer from one whose transaction has timed out, so
 * INVALID_PRODUCER_EPOCH is not fatal here: the abort finds out. */
static void take_batch_error(struct transactor *transactor, error_code code) {
  if (code == ERR_PRODUCER_FENCED || code == ERR_INVALID_PRODUCER_ID_MAPPING ||
      code == ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED ||
      code == ERR_CLUSTER_AUTHORIZATION_FAILED || code == ERR_UNSUPPORTED_VERSION) {
    fail(transactor, code);
  } else if (transactor->state != TRANSACTOR_ABORTING) {
    transactor->counts->fenced += is_fencing(code);
    take_abortable_error(transactor);
  }
}

/* ---- Requests ---- */

struct step {
  const struct wire_api *api;
  int16_t older_version; /* the highest of the older flow; 0 for any */
  error_code (*error_of)(const void *response);
  reply_callback on_reply;
};

/* To the group's coordinator, or without a group to the transaction's. */
static void send_step(struct transactor *transactor, const struct step *step, const void *request,
                      const char *group) {
  transactor->unanswered_count = 0;
  cluster_client_send(
      transactor->sender->brokers.cluster,
      &(struct destination){.kind = group ? TO_GROUP_COORDINATOR : TO_TRANSACTION_COORDINATOR,
                            .name = group ? group : transactor->options->id,
                            .error_of = step->error_of,
                            .unanswered_count = &transactor->unanswered_count},
      &(struct exchange){.api = step->api,
                         .request = request,
                         .timeout_ms = MAX_BLOCK_MS,
                         .max_version = is_older_flow(transactor) ? step->older_version : 0,
                         .on_reply = step->on_reply,
                         .context = transactor},
      &transactor->call);
}

static error_code error_in(const struct reply *reply, error_code (*error_of)(const void *)) {
  return reply->response ? error_of(reply->response) : reply->error;
}

/* OPERATION_NOT_ATTEMPTED only points to another partition's error. */
static error_code error_of_topics(const struct txn_topic_result *topics, int32_t count) {
  error_code found = ERR_NONE;
  for (int32_t t = 0; t < count; t++)
    for (int32_t p = 0; p < topics[t].partitions_count; p++) {
      error_code code = topics[t].partitions[p].error_code;
      if (code != ERR_NONE && (found == ERR_NONE || found == ERR_OPERATION_NOT_ATTEMPTED))
        found = code;
    }
  return found;
}

static void go_on(struct transactor *transactor, error_code code) {
  if (code != ERR_NONE)
    take_error(transactor, code);
  transactor->sender->on_progress(transactor->sender);
}

/* ---- The flow and the epoch ---- */

static enum transaction_flow flow_in(const struct api_versions_response *response) {
  for (int32_t i = 0; i < response->finalized_features_count; i++)
    if (text_equal(response->finalized_features[i].name, "transaction.version") &&
        response->finalized_features[i].max_version_level >= 2)
      return FLOW_VERSION_2;
  return FLOW_OLDER;
}

static error_code error_of_versions(const void *response) {
  return ((const struct api_versions_response *)response)->error_code;
}

static void on_versions(void *context, const struct reply *reply) {
  struct transactor *transactor = context;
  error_code code = error_in(reply, error_of_versions);
  transactor->knows_flow = code == ERR_NONE;
  if (code == ERR_NONE)
    transactor->sender->transaction.flow = flow_in(reply->response);
  go_on(transactor, code);
}

static error_code error_of_identity(const void *response) {
  return ((const struct init_producer_id_response *)response)->error_code;
}

static void on_identity(void *context, const struct reply *reply) {
  struct transactor *transactor = context;
  const struct init_producer_id_response *response = reply->response;
  error_code code = error_in(reply, error_of_identity);
  if (code == ERR_NONE) {
    transactor->sender->identity =
        (struct producer_identity){response->producer_id, response->producer_epoch};
    transactor->state = TRANSACTOR_READY;
  } else {
    fail(transactor, code);
  }
  go_on(transactor, ERR_NONE);
}

/* With an epoch in hand, it asks for the next (KIP-360). */
static void initialize(struct transactor *transactor) {
  static const struct step versions = {&api_versions_api, 0, error_of_versions, on_versions};
  static const struct step identity = {&init_producer_id_api, 0, error_of_identity, on_identity};
  if (transactor->options->flow != FLOW_BY_FEATURE) {
    transactor->sender->transaction.flow = transactor->options->flow;
  } else if (!transactor->knows_flow) {
    send_step(transactor, &versions, &(struct api_versions_request){"simulated-producer", "1"},
              NULL);
    return;
  }
  struct producer_identity held = transactor->sender->identity;
  struct init_producer_id_request request = init_producer_id_request_default;
  request.transactional_id = transactor->options->id;
  request.transaction_timeout_ms = transactor->options->timeout_ms;
  if (held.id != NO_PRODUCER_ID) {
    request.producer_id = held.id;
    request.producer_epoch = held.epoch;
  }
  send_step(transactor, &identity, &request, NULL);
}

/* ---- Partitions, in the older flow ---- */

static void move_partitions(struct transactor *transactor, enum partition_enrolment from,
                            enum partition_enrolment to) {
  const struct sender *sender = transactor->sender;
  for (size_t t = 0; t < sender->options->topics.count; t++) {
    const struct outgoing_topic *topic = &sender->accumulator.topics[t];
    for (size_t p = 0; p < topic->partitions.count; p++)
      if (topic->partitions.items[p]->enrolment == from)
        topic->partitions.items[p]->enrolment = to;
  }
}

static error_code error_of_partitions(const void *answer) {
  const struct add_partitions_to_txn_response *response = answer;
  return error_of_topics(response->topics, response->topics_count);
}

static void on_partitions_added(void *context, const struct reply *reply) {
  struct transactor *transactor = context;
  error_code code = error_in(reply, error_of_partitions);
  move_partitions(transactor, BEING_ENROLLED, code == ERR_NONE ? ENROLLED : NOT_ENROLLED);
  transactor->sender->transaction.is_started |= code == ERR_NONE;
  go_on(transactor, code);
}

/* Lists the topic's partitions that have batches and are not in the transaction. */
static struct txn_topic take_new_partitions(struct arena *arena,
                                            const struct outgoing_topic *topic) {
  struct txn_topic listed = {.name = topic->name};
  for (struct outgoing_partition *partition = topic->busy; partition; partition = partition->next) {
    if (partition->enrolment != NOT_ENROLLED)
      continue;
    if (!listed.partitions)
      listed.partitions = ARENA_NEW(arena, int32_t, topic->partitions.count);
    listed.partitions[listed.partitions_count++] = partition->index;
    partition->enrolment = BEING_ENROLLED;
  }
  return listed;
}

/* Returns whether there were any. */
static bool add_partitions(struct transactor *transactor) {
  static const struct step step = {&add_partitions_to_txn_api, OLDER_ADD_PARTITIONS_VERSION,
                                   error_of_partitions, on_partitions_added};
  struct sender *sender = transactor->sender;
  arena_reset(&sender->arena);
  struct add_partitions_to_txn_request request = {
      .transactional_id = transactor->options->id,
      .producer_id = sender->identity.id,
      .producer_epoch = sender->identity.epoch,
      .topics = ARENA_NEW(&sender->arena, struct txn_topic, sender->options->topics.count)};
  for (size_t t = 0; t < sender->options->topics.count; t++) {
    struct txn_topic listed = take_new_partitions(&sender->arena, &sender->accumulator.topics[t]);
    if (listed.partitions_count > 0)
      request.topics[request.topics_count++] = listed;
  }
  if (request.topics_count > 0)
    send_step(transactor, &step, &request, NULL);
  return request.topics_count > 0;
}

/* ---- Offsets ---- */

static error_code error_of_group(const void *response) {
  return ((const struct add_offsets_to_txn_response *)response)->error_code;
}

static void on_group_added(void *context, const struct reply *reply) {
  struct transactor *transactor = context;
  error_code code = error_in(reply, error_of_group);
  transactor->has_added_group = code == ERR_NONE;
  transactor->sender->transaction.is_started |= code == ERR_NONE;
  go_on(transactor, code);
}

static void add_group(struct transactor *transactor) {
  static const struct step step = {&add_offsets_to_txn_api, 0, error_of_group, on_group_added};
  const struct txn_offset_commit_request *offsets = transactor->offsets;
  send_step(transactor, &step,
            &(struct add_offsets_to_txn_request){offsets->transactional_id, offsets->producer_id,
                                                 offsets->producer_epoch, offsets->group_id},
            NULL);
}

static error_code error_of_offsets(const void *answer) {
  const struct txn_offset_commit_response *response = answer;
  return error_of_topics(response->topics, response->topics_count);
}

static void on_offsets_stored(void *context, const struct reply *reply) {
  struct transactor *transactor = context;
  history_transaction_unanswered(transactor->sender->transaction.record, REQUEST_OFFSETS,
                                 transactor->unanswered_count);
  transactor->offsets = NULL;
  go_on(transactor, error_in(reply, error_of_offsets));
}

static void send_offsets(struct transactor *transactor) {
  static const struct step step = {&txn_offset_commit_api, OLDER_VERSION, error_of_offsets,
                                   on_offsets_stored};
  const struct txn_offset_commit_request *request = transactor->offsets;
  struct sender_transaction *transaction = &transactor->sender->transaction;
  for (int32_t t = 0; t < request->topics_count; t++) {
    const struct txn_offset_commit_request_topic *topic = &request->topics[t];
    for (int32_t p = 0; p < topic->partitions_count; p++)
      history_transaction_offset_sent(
          transaction->record,
          &(struct history_offset){request->group_id, topic->name,
                                   topic->partitions[p].partition_index,
                                   .offset = topic->partitions[p].committed_offset});
  }
  transaction->is_started = true;
  send_step(transactor, &step, request, request->group_id);
}

/* ---- The end ---- */

/* A failed batch leaves a gap in the sequences, which only a new epoch closes. */
static void conclude(struct transactor *transactor, const struct end_txn_response *response) {
  struct sender *sender = transactor->sender;
  transactor->was_committed = transactor->state == TRANSACTOR_COMMITTING;
  ++*(transactor->was_committed ? &transactor->counts->committed : &transactor->counts->aborted);
  transactor->state = TRANSACTOR_READY;
  move_partitions(transactor, ENROLLED, NOT_ENROLLED);
  if (response && response->producer_id != NO_PRODUCER_ID) {
    sender->identity = (struct producer_identity){response->producer_id, response->producer_epoch};
  } else if (sender->transaction.error != ERR_NONE) {
    ENV_PROBE(sender->env, "producer-epoch-bumped");
    transactor->counts->epoch_bumps++;
    transactor->state = TRANSACTOR_INITIALIZING;
  }
}

static error_code error_of_end(const void *response) {
  return ((const struct end_txn_response *)response)->error_code;
}

static void on_ended(void *context, const struct reply *reply) {
  struct transactor *transactor = context;
  struct history_transaction *record = transactor->sender->transaction.record;
  bool commit = transactor->state == TRANSACTOR_COMMITTING;
  error_code code = error_in(reply, error_of_end);
  history_transaction_unanswered(record, commit ? REQUEST_COMMIT : REQUEST_ABORT,
                                 transactor->unanswered_count);
  if (code == ERR_NONE) {
    history_transaction_end_acked(record, commit);
    conclude(transactor, reply->response);
  } else if (!commit) {
    fail(transactor, code);
  }
  go_on(transactor, commit ? code : ERR_NONE);
}

static void send_end(struct transactor *transactor) {
  static const struct step step = {&end_txn_api, OLDER_VERSION, error_of_end, on_ended};
  const struct sender *sender = transactor->sender;
  if (transactor->will_abort)
    transactor->state = TRANSACTOR_ABORTING;
  bool commit = transactor->state == TRANSACTOR_COMMITTING;
  if (!sender->transaction.is_started) {
    conclude(transactor, NULL);
    return;
  }
  transactor->has_sent_end = true;
  history_transaction_end_sent(sender->transaction.record, commit);
  send_step(transactor, &step,
            &(struct end_txn_request){transactor->options->id, sender->identity.id,
                                      sender->identity.epoch, commit},
            NULL);
}

/* ---- Running ---- */

/* One request at a time, as in the Java client. An EndTxn waits for every batch's outcome. */
static void send_next(struct transactor *transactor) {
  enum transactor_state state = transactor->state;
  bool is_writing = state == TRANSACTOR_OPEN || state == TRANSACTOR_COMMITTING;
  if (is_writing && is_older_flow(transactor) && add_partitions(transactor))
    return;
  if (state == TRANSACTOR_COMMITTING && transactor->offsets) {
    if (is_older_flow(transactor) && !transactor->has_added_group)
      add_group(transactor);
    else
      send_offsets(transactor);
  } else if ((state == TRANSACTOR_COMMITTING || state == TRANSACTOR_ABORTING) &&
             transactor->sender->accumulator.buffered_bytes == 0) {
    send_end(transactor);
  }
  if (transactor->state == TRANSACTOR_INITIALIZING)
    initialize(transactor);
}

static void look_at_batches(struct transactor *transactor) {
  struct sender *sender = transactor->sender;
  if (transactor_is_in_transaction(transactor) && sender->transaction.error != ERR_NONE)
    take_batch_error(transactor, sender->transaction.error);
  if (transactor->state == TRANSACTOR_ABORTING)
    sender_drop_unsent(sender);
}

int64_t transactor_run(struct transactor *transactor, int64_t now_ms) {
  look_at_batches(transactor);
  if (transactor->state == TRANSACTOR_FAILED)
    return INT64_MAX;
  transactor->sender->is_flushing = transactor->state == TRANSACTOR_COMMITTING;
  int64_t due_ms = sender_run(transactor->sender, now_ms);
  look_at_batches(transactor);
  enum transactor_state before = transactor->state;
  if (!call_is_running(&transactor->call))
    send_next(transactor);
  return transactor->state != before ? now_ms : due_ms;
}

/* ---- The interface ---- */

void transactor_open(struct transactor *transactor, struct sender *sender,
                     struct transaction_counts *counts) {
  *transactor = (struct transactor){.sender = sender,
                                    .options = &sender->options->transactions,
                                    .counts = counts,
                                    .restart_timer = env_timer_of(on_restart_timer, transactor)};
}

void transactor_free(struct transactor *transactor) {
  call_cancel(&transactor->call);
  env_timer_stop(transactor->sender->env, &transactor->restart_timer);
  arena_free(&transactor->arena);
}

void transactor_begin(struct transactor *transactor) {
  ASSERT(transactor->state == TRANSACTOR_READY);
  struct sender *sender = transactor->sender;
  struct history_transaction_spec spec = {transactor->options->id, sender->transaction.flow,
                                          sender->identity.id, sender->identity.epoch,
                                          transactor->options->timeout_ms};
  sender->transaction = (struct sender_transaction){
      .flow = spec.flow, .record = history_transaction_begun(sender->history, &spec)};
  arena_reset(&transactor->arena);
  transactor->state = TRANSACTOR_OPEN;
  transactor->begun_ms = env_now_ms(sender->env);
  transactor->offsets = NULL;
  transactor->was_committed = transactor->has_added_group = transactor->has_sent_end = false;
}

int64_t transactor_end_due_ms(const struct transactor *transactor) {
  bool is_open = transactor->state == TRANSACTOR_OPEN;
  return is_open ? transactor->begun_ms + transactor->options->duration_ms : INT64_MAX;
}

void transactor_end(struct transactor *transactor,
                    const struct txn_offset_commit_request *offsets) {
  enum { STEPS = 1000000 };
  ASSERT(transactor->state == TRANSACTOR_OPEN);
  struct sender *sender = transactor->sender;
  struct random_stream *random =
      world_choice(sender->accumulator.world, &sender->accumulator.random);
  transactor->will_abort =
      (double)random_below(random, STEPS) < transactor->options->abort_share * STEPS;
  transactor->state = TRANSACTOR_COMMITTING;
  if (!offsets || offsets->topics_count == 0)
    return;
  struct txn_offset_commit_request request = *offsets;
  request.transactional_id = transactor->options->id;
  request.producer_id = sender->identity.id;
  request.producer_epoch = sender->identity.epoch;
  transactor->offsets = wire_copy(&txn_offset_commit_request_type, &request, &transactor->arena);
}

void transactor_abort(struct transactor *transactor) {
  if (transactor->state == TRANSACTOR_OPEN)
    transactor->state = TRANSACTOR_ABORTING;
}
