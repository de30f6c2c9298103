#include "broker/mirror/tail_check.h"

#include "broker/mirror/compare.h"
#include "broker/wire/messages/records.h"
#include "broker/wire/old_format.h"

struct tail_check {
  struct tail_query query;
  struct bytes ours;
};

static error_code fetch_error(const void *reply) {
  const struct fetch_response *response = reply;
  if (response->responses_count != 1 || response->responses[0].partitions_count != 1)
    return ERR_UNKNOWN_SERVER_ERROR;
  return response->responses[0].partitions->error_code;
}

static struct bytes records_in(const struct reply *reply) {
  const struct fetch_response *response = reply->response;
  return response && !fetch_error(response) ? response->responses->partitions->records.bytes
                                            : (struct bytes){0};
}

static void fetch_tail(struct offset_sync *sync, struct tail_check *check,
                       struct cluster_client *cluster, struct uuid topic_id,
                       reply_callback on_reply) {
  const struct tail_query *query = &check->query;
  struct fetch_request_partition partition = fetch_request_partition_default;
  partition.partition = query->index;
  partition.fetch_offset = query->end_offset - 1;
  partition.partition_max_bytes = BATCH_HEADER_BYTES; /* one batch comes whole regardless */
  struct fetch_request request = fetch_request_default;
  request.topics = &(struct fetch_request_topic){query->topic, topic_id, &partition, 1};
  request.topics_count = 1;
  ask(sync, cluster,
      (struct destination){
          .kind = TO_LEADER, .name = query->topic, .number = query->index, .error_of = fetch_error},
      task_exchange(&sync->task, &fetch_api, &request, on_reply, check));
}

static void on_theirs(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct offset_sync *sync = call->task;
  const struct tail_check *check = call->subject;
  struct bytes run = records_in(reply);
  const uint8_t *ours = check->ours.data, *entry = run.data, *theirs = NULL;
  struct upgrader upgrader = {0};
  if (!upgrader_next(&upgrader, &run, batch_leader_epoch(ours), &theirs, NULL) && theirs) {
    enum likeness likeness = compare_batches(ours, theirs, theirs != entry);
    *check->query.is_same =
        likeness == LIKENESS_EQUAL || (likeness == LIKENESS_UNKNOWN && !check->query.is_only_proof);
  }
  upgrader_free(&upgrader);
  sync->outcome.has_gaps |= !*check->query.is_same;
  end_call(sync);
}

static void on_ours(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct offset_sync *sync = call->task;
  struct tail_check *check = call->subject;
  struct bytes run = records_in(reply);
  const uint8_t *ours = batch_next(&run);
  sync->outcome.has_gaps |= !ours;
  if (ours) {
    check->ours = arena_bytes(&sync->task.arena, (struct bytes){ours, batch_size(ours)});
    fetch_tail(sync, check, sync->options.source->cluster, check->query.source_id, on_theirs);
  }
  end_call(sync);
}

void tail_check_start(struct offset_sync *sync, const struct tail_query *query) {
  struct tail_check *check = ARENA_NEW(&sync->task.arena, struct tail_check, 1);
  check->query = *query;
  fetch_tail(sync, check, sync->local, query->local_id, on_ours);
}
