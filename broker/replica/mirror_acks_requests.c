#include "broker/replica/mirror_acks_requests.h"

#include "broker/net/access.h"
#include "broker/replica/acknowledgements.h"
#include "broker/replica/lookup.h"
#include "broker/replica/mirror_acks.h"

/* Within one leader epoch this log only grows, so a proof from that epoch still holds. One from
 * another may be of records that have been replaced since. */
static error_code take_report(struct replicas *replicas, const struct request *request,
                              const struct report_mirrored_request_partition *report,
                              struct sync_status *answer) {
  const struct report_mirrored_request *asked = request->body;
  if (!request_may(request, ACL_ALTER, ACL_TOPIC, report->topic))
    return ERR_TOPIC_AUTHORIZATION_FAILED;
  error_code code;
  struct partition *partition =
      lookup_leader(replicas, (struct topic_reference){.name = report->topic},
                    report->partition_index, report->source_epoch, &code);
  if (!partition)
    return code;
  if (!uuid_equal(partition->status.topic_id, report->topic_id))
    return ERR_INCONSISTENT_TOPIC_ID;
  if (report->source_epoch < 0 || report->destination_epoch < 0 || report->offset < 0 ||
      report->offset > log_end_offset(partition->status.log) || asked->timeout_ms <= 0)
    return ERR_INVALID_REQUEST;
  struct mirror_ack *ack = mirror_acks_find(partition, asked->cluster_id, asked->mirror_name);
  if (!ack)
    return ERR_NONE;
  ack->timeout_ms = asked->timeout_ms;
  mirror_ack_take_report(ack, report->destination_epoch, report->offset);
  *answer = (struct sync_status){ERR_NONE, (int8_t)ack->state, ack->sequence, ack->owed_offset};
  return ERR_NONE;
}

void handle_report_mirrored(void *part, struct request *request) {
  const struct report_mirrored_request *asked = request->body;
  struct report_mirrored_response response = {
      .partitions = WIRE_NEW(&request->arena, sync_status, asked->partitions_count),
      .partitions_count = asked->partitions_count};
  for (int32_t i = 0; i < asked->partitions_count; i++) {
    error_code code = take_report(part, request, &asked->partitions[i], &response.partitions[i]);
    response.partitions[i].error_code = code;
  }
  request_respond(request, &response);
}

/* One AwaitMirrored, in its own arena. */
struct awaiting {
  struct await_mirrored_response response;
  struct acknowledgements waits;
};

static void respond(void *context) {
  struct awaiting *awaiting = context;
  request_respond(awaiting->waits.request, &awaiting->response);
}

void handle_await_mirrored(void *part, struct request *request) {
  struct replicas *replicas = part;
  const struct await_mirrored_request *asked = request->body;
  struct awaiting *awaiting = ARENA_NEW(&request->arena, struct awaiting, 1);
  awaiting->waits = (struct acknowledgements){.env = replicas->env,
                                              .request = request,
                                              .done = respond,
                                              .context = awaiting,
                                              .awaits_mirrors = true};
  awaiting->response.partitions =
      WIRE_NEW(&request->arena, await_mirrored_response_partition, asked->partitions_count);
  awaiting->response.partitions_count = asked->partitions_count;
  for (int32_t i = 0; i < asked->partitions_count; i++) {
    const struct await_mirrored_request_partition *wanted = &asked->partitions[i];
    int16_t *result = &awaiting->response.partitions[i].error_code;
    struct partition *partition =
        lookup_leader(replicas, (struct topic_reference){.name = wanted->topic},
                      wanted->partition_index, -1, result);
    /* An unclean election may have taken the offset away. */
    if (partition)
      acknowledgements_add(&awaiting->waits, partition,
                           min_i64(wanted->offset, log_end_offset(partition->status.log)), result);
  }
  acknowledgements_await(&awaiting->waits, AWAIT_MIRRORED_TIMEOUT_MS);
}
