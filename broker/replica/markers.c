/* WriteTxnMarkers: from a coordinator, or from an admin who aborts a hanging transaction. */
#include "broker/log/log_transactions.h"
#include "broker/net/access.h"
#include "broker/replica/acknowledgements.h"
#include "broker/replica/commit.h"
#include "broker/replica/leader.h"
#include "broker/replica/mirror_acks.h"
#include "broker/replica/transaction_requests.h"
#include "broker/wire/batch_control.h"
#include "broker/wire/messages/transactions.h"

enum { FIRST_TRANSACTION_VERSION_WITH_BUMP = 2 };

/* One request, in its own arena. */
struct marking {
  struct replicas *replicas;
  bool is_allowed;
  struct write_txn_markers_response response;
  struct acknowledgements waits;
};

/* In version 2 a marker carries the epoch of the next transaction. If that one has begun, the
 * marker is a late copy, and must not end it (KIP-1228). */
static bool hits_next_transaction(const struct partition *partition,
                                  const struct write_txn_markers_request_marker *asked) {
  struct log_producer producer;
  return asked->transaction_version >= FIRST_TRANSACTION_VERSION_WITH_BUMP &&
         log_find_producer(partition->status.log, asked->producer_id, &producer) &&
         producer.epoch == asked->producer_epoch && producer.transaction_offset >= 0;
}

static error_code check_marker(const struct partition *partition,
                               const struct write_txn_markers_request_marker *asked) {
  if (!partition)
    return ERR_UNKNOWN_TOPIC_OR_PARTITION;
  if (!partition->status.is_leader)
    return ERR_NOT_LEADER_OR_FOLLOWER;
  if (partition->read_only) /* its transactions are the source's to end */
    return ERR_POLICY_VIOLATION;
  if (asked->producer_id < 0 || asked->producer_epoch < 0)
    return ERR_INVALID_RECORD;
  if (!commit_has_enough_replicas(partition) ||
      ENV_PERTURB(partition->replicas->env, "markers.not-enough-replicas", 8))
    return ERR_NOT_ENOUGH_REPLICAS;
  if (!hits_next_transaction(partition, asked))
    return ERR_NONE;
  ENV_PROBE(partition->replicas->env, "markers.late-copy");
  return ERR_INVALID_PRODUCER_EPOCH;
}

static void announce(struct partition *partition, const struct transaction_marker *marker,
                     int64_t offset) {
  struct event event = partition_event(partition, EVENT_MARKER_WRITTEN, offset);
  event.to = marker->commit ? "COMMIT" : "ABORT";
  env_emit(partition->replicas->env, &event);
  for (struct replicas_watcher *watcher = partition->replicas->watchers; watcher;
       watcher = watcher->next)
    if (watcher->on_marker)
      watcher->on_marker(watcher->context, partition, marker);
}

/* In the older flow nothing else tells a late copy of a marker from the next transaction's. */
static bool is_written(const struct partition *partition,
                       const struct write_txn_markers_request_marker *asked) {
  struct log_producer producer;
  return asked->decision > 0 &&
         log_find_producer(partition->status.log, asked->producer_id, &producer) &&
         producer.coordinator_epoch == asked->coordinator_epoch &&
         producer.last_decision >= asked->decision;
}

static error_code append_marker(struct partition *partition,
                                const struct write_txn_markers_request_marker *asked) {
  struct env *env = partition->replicas->env;
  if (is_written(partition, asked)) {
    ENV_PROBE(env, "markers.already-written");
    return ERR_NONE;
  }
  struct transaction_marker marker = {asked->producer_id, asked->producer_epoch,
                                      asked->coordinator_epoch, asked->transaction_result};
  struct batch_builder builder = {0};
  struct log_appended appended;
  struct error error;
  error_code code = leader_append(partition, batch_build_marker(&builder, marker, env_wall_ms(env)),
                                  &appended, &error);
  batch_builder_free(&builder);
  if (code)
    return code;
  log_note_decision(partition->status.log, asked->producer_id, asked->decision);
  announce(partition, &marker, appended.last_offset);
  return ERR_NONE;
}

static void mark_partition(struct marking *marking, struct partition *partition,
                           const struct write_txn_markers_request_marker *asked,
                           struct write_txn_markers_response_partition *answer) {
  int16_t *result = &answer->error_code;
  *result = marking->is_allowed ? check_marker(partition, asked) : ERR_CLUSTER_AUTHORIZATION_FAILED;
  if (!*result)
    *result = append_marker(partition, asked);
  if (*result)
    return;
  int64_t end_offset = log_end_offset(partition->status.log);
  if (asked->transaction_result && mirror_acks_are_needed(partition))
    answer->mirror_offset = end_offset;
  acknowledgements_add(&marking->waits, partition, end_offset, result);
}

static void write_marker(struct marking *marking,
                         const struct write_txn_markers_request_marker *asked,
                         struct write_txn_markers_response_marker *answer) {
  struct arena *arena = &marking->waits.request->arena;
  *answer = (struct write_txn_markers_response_marker){
      asked->producer_id, WIRE_NEW(arena, write_txn_markers_response_topic, asked->topics_count),
      asked->topics_count};
  for (int32_t t = 0; t < asked->topics_count; t++) {
    const struct write_txn_markers_request_topic *topic = &asked->topics[t];
    struct write_txn_markers_response_partition *results =
        WIRE_NEW(arena, write_txn_markers_response_partition, topic->partition_indexes_count);
    answer->topics[t] = (struct write_txn_markers_response_topic){topic->name, results,
                                                                  topic->partition_indexes_count};
    for (int32_t p = 0; p < topic->partition_indexes_count; p++) {
      int32_t index = results[p].partition_index = topic->partition_indexes[p];
      mark_partition(marking, replicas_find(marking->replicas, topic->name, index), asked,
                     &results[p]);
    }
  }
}

static void respond(void *context) {
  struct marking *marking = context;
  request_respond(marking->waits.request, &marking->response);
}

void handle_write_txn_markers(void *part, struct request *request) {
  const struct write_txn_markers_request *asked = request->body;
  struct marking *marking = ARENA_NEW(&request->arena, struct marking, 1);
  marking->replicas = part;
  marking->is_allowed = request_may_quietly(request, ACL_ALTER, ACL_CLUSTER, ACL_CLUSTER_NAME) ||
                        request_may_on_cluster(request, ACL_CLUSTER_ACTION);
  marking->waits = (struct acknowledgements){
      .env = marking->replicas->env, .request = request, .done = respond, .context = marking};
  marking->response.markers =
      WIRE_NEW(&request->arena, write_txn_markers_response_marker, asked->markers_count);
  marking->response.markers_count = asked->markers_count;
  for (int32_t i = 0; i < asked->markers_count; i++)
    write_marker(marking, &asked->markers[i], &marking->response.markers[i]);
  acknowledgements_await(&marking->waits, MARKER_COMMIT_TIMEOUT_MS);
}
