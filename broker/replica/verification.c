#include "broker/replica/verification.h"

#include "broker/log/log_transactions.h"
#include "broker/replica/lookup.h"
#include "broker/replica/mirror_acks.h"
#include "broker/replica/peers.h"
#include "broker/wire/messages/transactions.h"

enum {
  /* The previous transaction's markers are usually on their way. These are Kafka's defaults. */
  RETRY_BACKOFF_MS = 20,
  RETRY_FOR_MS = 100,
  ANSWER_TIMEOUT_MS = 10000,
  FIRST_VERSION_FOR_BROKERS = 4,
  MAX_NEWCOMERS = 16384,
};

struct newcomer_key {
  struct uuid topic_id;
  int64_t producer_id;
  int32_t index;
  int32_t producer_epoch;
};

/* A producer of which the log holds nothing, and whose first batch was turned away for now. */
struct newcomer {
  struct newcomer_key key;
  int32_t lowest_sequence;
  UT_hash_handle hh;
};

struct verifier {
  struct endpoints peers;
  struct newcomer *newcomers; /* oldest first */
};

static struct verifier *verifier_of(struct replicas *replicas) {
  if (!replicas->verifier) {
    replicas->verifier = NEW(struct verifier);
    replicas->verifier->peers = peers_of(replicas, "transaction-verifier");
  }
  return replicas->verifier;
}

void verifier_free(struct verifier *verifier) {
  if (!verifier)
    return;
  endpoints_free(&verifier->peers);
  HASH_RELEASE(struct newcomer, verifier->newcomers, free);
  free(verifier);
}

bool verification_is_inconclusive(error_code result) {
  return result == ERR_NETWORK_EXCEPTION || result == ERR_COORDINATOR_LOAD_IN_PROGRESS ||
         result == ERR_COORDINATOR_NOT_AVAILABLE || result == ERR_NOT_COORDINATOR ||
         result == ERR_CONCURRENT_TRANSACTIONS;
}

/* Sets the result. NULL unless this broker leads the partition. */
static struct partition *find_leader(const struct verification *verification,
                                     struct verified_partition *checked) {
  return lookup_leader(verification->replicas, (struct topic_reference){.name = checked->topic},
                       checked->index, -1, &checked->result);
}

/* ---- The order of a producer's first batches ---- */

static void forget_newcomer(struct verifier *verifier, struct newcomer *newcomer) {
  HASH_DEL(verifier->newcomers, newcomer);
  free(newcomer);
}

static void add_newcomer(struct verifier *verifier, struct newcomer_key key, int32_t sequence) {
  struct newcomer *newcomer = NEW(struct newcomer);
  *newcomer = (struct newcomer){.key = key, .lowest_sequence = sequence};
  HASH_ADD(hh, verifier->newcomers, key, sizeof key, newcomer);
  if (HASH_COUNT(verifier->newcomers) > MAX_NEWCOMERS)
    forget_newcomer(verifier, verifier->newcomers);
}

/* A log takes any sequence from a producer that it does not know, so a second batch could overtake
 * a first that must be sent again. In version 2 every transaction counts from 0. */
static bool overtakes(const struct verification *verification, const struct partition *partition,
                      const struct verified_partition *checked) {
  if (verification->adds_partitions)
    return checked->base_sequence > 0;
  struct verifier *verifier = verifier_of(verification->replicas);
  struct newcomer_key key = {partition->status.topic_id, verification->producer_id, checked->index,
                             verification->producer_epoch};
  struct newcomer *newcomer;
  HASH_FIND(hh, verifier->newcomers, &key, sizeof key, newcomer);
  if (newcomer && newcomer->lowest_sequence < checked->base_sequence)
    return true;
  if (newcomer)
    newcomer->lowest_sequence = checked->base_sequence;
  else if (verification_is_inconclusive(checked->result))
    add_newcomer(verifier, key, checked->base_sequence);
  return false;
}

static void check_order(const struct verification *verification,
                        struct verified_partition *checked) {
  const struct partition *partition =
      replicas_find(verification->replicas, checked->topic, checked->index);
  struct log_producer known;
  if (!partition || !partition->status.is_leader || checked->base_sequence < 0 ||
      log_find_producer(partition->status.log, verification->producer_id, &known))
    return;
  if (overtakes(verification, partition, checked) && checked->result == ERR_NONE) {
    ENV_PROBE(verification->replicas->env, "verification.batch-overtook");
    checked->result = ERR_OUT_OF_ORDER_SEQUENCE_NUMBER;
  }
}

static void finish(struct verification *verification) {
  for (int32_t i = 0; i < verification->partition_count; i++)
    check_order(verification, &verification->partitions[i]);
  verification->done(verification->context);
}

/* ---- The answer ---- */

static error_code answer_for(const struct reply *reply, const struct verified_partition *checked) {
  const struct add_partitions_to_txn_response *response = reply->response;
  if (!response)
    return ERR_NETWORK_EXCEPTION;
  if (response->error_code)
    return response->error_code == ERR_CLUSTER_AUTHORIZATION_FAILED ? ERR_INVALID_TXN_STATE
                                                                    : response->error_code;
  for (int32_t t = 0; response->transactions_count > 0 && t < response->transactions->topics_count;
       t++) {
    const struct txn_topic_result *topic = &response->transactions->topics[t];
    for (int32_t p = 0; p < topic->partitions_count; p++)
      if (topic->partitions[p].partition_index == checked->index &&
          text_equal(topic->name, checked->topic))
        return topic->partitions[p].error_code;
  }
  return ERR_COORDINATOR_NOT_AVAILABLE;
}

static error_code in_clients_terms(const struct verification *verification, error_code answer) {
  if (answer == ERR_PRODUCER_FENCED)
    return ERR_INVALID_PRODUCER_EPOCH;
  if (answer == ERR_TRANSACTION_ABORTABLE && !verification->knows_abortable)
    return ERR_INVALID_TXN_STATE;
  /* The coordinator has yet to hear of one of the partitions. */
  if (answer == ERR_OPERATION_NOT_ATTEMPTED)
    return ERR_COORDINATOR_NOT_AVAILABLE;
  return answer;
}

/* A yes is void if a marker has come since the question went, for it may have ended the very
 * transaction that the coordinator spoke of. Returns whether to ask again. */
static bool take_answer(const struct verification *verification, struct verified_partition *checked,
                        error_code answer) {
  const struct partition *partition = find_leader(verification, checked);
  if (!partition)
    return false;
  struct log_producer producer;
  checked->result = in_clients_terms(verification, answer);
  if (answer == ERR_NONE && partition->status.leader_epoch != checked->leader_epoch) {
    checked->result = ERR_NOT_LEADER_OR_FOLLOWER;
  } else if (answer == ERR_NONE &&
             partition->leading.held_since_offset != checked->held_since_offset) {
    checked->result = ERR_CONCURRENT_TRANSACTIONS;
    return true;
  } else if (answer == ERR_NONE &&
             log_find_producer(partition->status.log, verification->producer_id, &producer) &&
             producer.last_marker_offset >= checked->end_offset) {
    ENV_PROBE(verification->replicas->env, "verification.overtaken-by-marker");
    checked->result = ERR_CONCURRENT_TRANSACTIONS;
    return true;
  }
  return answer == ERR_CONCURRENT_TRANSACTIONS && verification->adds_partitions;
}

/* A partition that needed no question is held to the same guard as the others. */
static void on_reply(void *context, const struct reply *reply) {
  struct verification *verification = context;
  struct env *env = verification->replicas->env;
  bool must_retry = false;
  for (int32_t i = 0; i < verification->partition_count; i++) {
    struct verified_partition *checked = &verification->partitions[i];
    if (checked->is_asked || checked->result == ERR_NONE)
      must_retry |= take_answer(verification, checked,
                                checked->is_asked ? answer_for(reply, checked) : ERR_NONE);
  }
  if (must_retry && env_now_ms(env) < verification->retry_until_ms)
    env_timer_start(env, &verification->retry_timer, RETRY_BACKOFF_MS);
  else
    finish(verification);
}

/* ---- The question ---- */

/* NULL if there is none, or only one that a marker in the log shows to have been replaced. */
static struct client *find_coordinator(const struct verification *verification,
                                       const struct partition *partition) {
  struct replicas *replicas = verification->replicas;
  const struct image_topic *topic = image_topic(replicas->image, TRANSACTION_STATE_TOPIC);
  if (!topic || topic->partition_count == 0 ||
      ENV_PERTURB(replicas->env, "verification.no-coordinator", 8))
    return NULL;
  const struct image_partition *home = image_partition(
      topic, topic_partition_of_key(verification->transactional_id, topic->partition_count));
  struct log_producer producer;
  if (log_find_producer(partition->status.log, verification->producer_id, &producer) &&
      producer.coordinator_epoch > home->leader_epoch)
    return NULL;
  return peers_client(&verifier_of(replicas)->peers, replicas, home->leader);
}

static bool is_open(const struct verification *verification, const struct partition *partition) {
  struct log_producer producer;
  return log_find_producer(partition->status.log, verification->producer_id, &producer) &&
         producer.transaction_offset >= 0 && producer.epoch == verification->producer_epoch;
}

/* Returns the coordinator if it must be asked about this partition. */
static struct client *prepare(const struct verification *verification,
                              struct verified_partition *checked) {
  const struct replicas *replicas = verification->replicas;
  const struct partition *partition = find_leader(verification, checked);
  checked->is_asked = false;
  if (!partition)
    return NULL;
  checked->leader_epoch = partition->status.leader_epoch;
  checked->end_offset = log_end_offset(partition->status.log);
  checked->held_since_offset = partition->leading.held_since_offset;
  bool is_trusted =
      (!replicas->config->transaction_verification && !mirror_acks_are_needed(partition)) ||
      env_planted_bug(replicas->env, "late-produce-reopens-txn");
  if (is_open(verification, partition) || (is_trusted && !verification->adds_partitions))
    return NULL;
  struct client *coordinator = find_coordinator(verification, partition);
  checked->is_asked = coordinator != NULL;
  checked->result = ERR_COORDINATOR_NOT_AVAILABLE;
  return coordinator;
}

static void ask(void *context) {
  struct verification *verification = context;
  struct add_partitions_to_txn_request_transaction question = {
      .transactional_id = verification->transactional_id,
      .producer_id = verification->producer_id,
      .producer_epoch = verification->producer_epoch,
      .verify_only = !verification->adds_partitions,
      .topics = NEW_ARRAY(struct txn_topic, verification->partition_count)};
  struct client *coordinator = NULL;
  for (int32_t i = 0; i < verification->partition_count; i++) {
    struct verified_partition *checked = &verification->partitions[i];
    struct client *found = prepare(verification, checked);
    if (!found)
      continue;
    coordinator = found;
    /* A coordinator that has not heard of a sync hold would answer EndTxn before the markers. */
    question.metadata_offset = max_i64(question.metadata_offset, checked->held_since_offset);
    question.topics[question.topics_count++] =
        (struct txn_topic){checked->topic, &checked->index, 1};
  }
  struct add_partitions_to_txn_request request = {.transactions = &question,
                                                  .transactions_count = 1};
  struct exchange exchange = {&add_partitions_to_txn_api, &request,
                              ANSWER_TIMEOUT_MS,          .min_version = FIRST_VERSION_FOR_BROKERS,
                              .on_reply = on_reply,       .context = verification};
  if (coordinator)
    client_send(coordinator, &exchange, NULL);
  free(question.topics);
  if (!coordinator)
    finish(verification);
}

void verification_begin(struct replicas *replicas, struct verification *verification) {
  verification->replicas = replicas;
  verification->retry_timer = env_timer_of(ask, verification);
  verification->retry_until_ms = env_now_ms(replicas->env) + RETRY_FOR_MS;
  ask(verification);
}
