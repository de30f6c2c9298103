#include "broker/controller/responses.h"
#include "broker/controller/state.h"
#include "broker/metadata/topic_config.h"
#include "broker/wire/messages/controller.h"

struct election_rules election_rules_of(const struct controller *controller,
                                        const struct image_topic *topic) {
  struct topic_config config = topic_config_of(controller->config, &topic->configs);
  return (struct election_rules){
      .image = &controller->image,
      .min_isr = config.min_insync_replicas,
      .allows_unclean = config.unclean_leader_election,
      .keeps_last_in_isr = env_planted_bug(controller->env, "last-replica-standing"),
  };
}

/* ---- Writing ---- */

void controller_write_partition(struct controller *controller, const struct image_topic *topic,
                                int32_t index, const struct image_partition *changed,
                                enum election election) {
  const struct image_partition *old = &topic->partitions[index];
  struct partition_record record = partition_record_of(topic->id, index, changed);
  record.partition_epoch = old->partition_epoch + 1;
  record.election = (int8_t)election;
  if (election == ELECTION_NONE) {
    ASSERT(changed->leader == old->leader && changed->leader_epoch >= old->leader_epoch);
  } else {
    record.leader_epoch = max_i32(changed->leader_epoch, old->leader_epoch + 1);
    if (changed->leader != NO_NODE) {
      record.last_leader = changed->leader;
      record.leader_since_epoch = record.leader_epoch;
    }
  }
  controller_write(controller, &partition_record_type, &record);
  int32_t preferred = changed->replicas.ids[0];
  if (changed->leader != preferred && node_list_has(&changed->isr, preferred))
    rebalance_later(controller);
  reassignment_complete_if_ready(controller, topic, index);
}

int32_t controller_bump_leader_epoch(struct controller *controller, const struct image_topic *topic,
                                     int32_t index, int32_t min_epoch) {
  ASSERT(min_epoch <= MAX_REQUESTED_LEADER_EPOCH);
  struct image_partition changed = topic->partitions[index];
  changed.leader_epoch = max_i32(changed.leader_epoch + 1, min_epoch);
  controller_write_partition(controller, topic, index, &changed, ELECTION_NONE);
  return changed.leader_epoch;
}

/* ---- Brokers come and go ---- */

static void topic_lose_broker(struct controller *controller, const struct image_topic *topic,
                              int32_t id, enum departure departure) {
  struct election_rules rules = election_rules_of(controller, topic);
  for (int32_t index = 0; index < topic->partition_count; index++) {
    if (!node_list_has(&topic->partitions[index].replicas, id))
      continue;
    struct image_partition changed = topic->partitions[index];
    bool was_listed = election_remove_replica(&rules, &changed, id, departure);
    enum election election = election_ensure_leader(&rules, &changed);
    if (was_listed || election != ELECTION_NONE)
      controller_write_partition(controller, topic, index, &changed, election);
  }
}

void partitions_lose_broker(struct controller *controller, int32_t id, enum departure departure) {
  HASH_EACH (struct image_topic, topic, controller->image.topics) {
    topic_lose_broker(controller, topic, id, departure);
  }
}

void partitions_elect_missing(struct controller *controller, const struct image_topic *topic) {
  struct election_rules rules = election_rules_of(controller, topic);
  for (int32_t index = 0; index < topic->partition_count; index++) {
    if (topic->partitions[index].leader != NO_NODE)
      continue;
    struct image_partition changed = topic->partitions[index];
    enum election election = election_ensure_leader(&rules, &changed);
    if (election != ELECTION_NONE)
      controller_write_partition(controller, topic, index, &changed, election);
  }
}

/* ---- AlterPartition (KIP-497) ---- */

static error_code check_proposer(const struct image_partition *partition, int32_t broker_id,
                                 const struct alter_partition_request_partition *proposal) {
  /* A leader that knows more than we do has heard from a later controller. */
  if (proposal->leader_epoch > partition->leader_epoch ||
      proposal->partition_epoch > partition->partition_epoch)
    return ERR_NOT_CONTROLLER;
  if (proposal->leader_epoch < partition->leader_epoch)
    return ERR_FENCED_LEADER_EPOCH;
  if (broker_id != partition->leader)
    return ERR_INVALID_REQUEST;
  if (proposal->partition_epoch < partition->partition_epoch)
    return ERR_INVALID_UPDATE_VERSION;
  return ERR_NONE;
}

/* What caught up with the leader may have been an earlier process, with other data (KIP-903). */
static bool is_eligible(const struct controller *controller,
                        struct alter_partition_request_isr_member member) {
  if (!image_broker_is_live(&controller->image, member.broker_id))
    return false;
  if (member.broker_epoch == -1 ||
      check_broker_epoch(controller, member.broker_id, member.broker_epoch) == ERR_NONE)
    return true;
  ENV_PROBE(controller->env, "isr-member-with-stale-broker-epoch");
  return env_planted_bug(controller->env, "isr-join-stale-broker-epoch");
}

static error_code read_isr(const struct controller *controller,
                           const struct image_partition *partition,
                           const struct alter_partition_request_partition *proposal,
                           struct node_list *isr) {
  bool all_eligible = true;
  for (int32_t i = 0; i < max_i32(proposal->new_isr_count, proposal->new_isr_with_epochs_count);
       i++) {
    struct alter_partition_request_isr_member member =
        i < proposal->new_isr_count
            ? (struct alter_partition_request_isr_member){proposal->new_isr[i], -1}
            : proposal->new_isr_with_epochs[i];
    if (!node_list_has(&partition->replicas, member.broker_id) ||
        node_list_has(isr, member.broker_id))
      return ERR_INVALID_REQUEST;
    node_list_add(isr, member.broker_id);
    all_eligible = all_eligible && is_eligible(controller, member);
  }
  if (!node_list_has(isr, partition->leader))
    return ERR_INVALID_REQUEST;
  return all_eligible ? ERR_NONE : ERR_INELIGIBLE_REPLICA;
}

/* An unchanged ISR is written too: the next partition epoch voids the leader's delayed proposals.
 */
static error_code alter_isr(struct controller *controller, const struct image_topic *topic,
                            int32_t broker_id,
                            const struct alter_partition_request_partition *proposal) {
  const struct image_partition *partition = image_partition(topic, proposal->partition_index);
  if (!partition)
    return topic ? ERR_UNKNOWN_TOPIC_OR_PARTITION : ERR_UNKNOWN_TOPIC_ID;
  struct node_list isr = {0};
  error_code refusal = check_proposer(partition, broker_id, proposal);
  if (refusal == ERR_NONE)
    refusal = read_isr(controller, partition, proposal, &isr);
  if (refusal != ERR_NONE)
    return refusal;
  struct election_rules rules = election_rules_of(controller, topic);
  struct image_partition changed = *partition;
  election_set_isr(&rules, &changed, &isr);
  controller_write_partition(controller, topic, proposal->partition_index, &changed, ELECTION_NONE);
  return ERR_NONE;
}

static void describe_state(const struct image_partition *partition,
                           struct alter_partition_response_partition *result, struct arena *arena) {
  result->leader_id = partition->leader;
  result->leader_epoch = partition->leader_epoch;
  result->partition_epoch = partition->partition_epoch;
  result->isr = ARENA_NEW(arena, int32_t, partition->isr.count);
  result->isr_count = partition->isr.count;
  memcpy(result->isr, partition->isr.ids, (size_t)partition->isr.count * sizeof *result->isr);
}

static struct alter_partition_response_topic
alter_topic(struct controller *controller, int32_t broker_id,
            const struct alter_partition_request_topic *asked, struct arena *arena) {
  const struct image_topic *topic = image_topic_by_id(&controller->image, asked->topic_id);
  struct alter_partition_response_partition *results =
      WIRE_NEW(arena, alter_partition_response_partition, asked->partitions_count);
  for (int32_t i = 0; i < asked->partitions_count; i++) {
    results[i].partition_index = asked->partitions[i].partition_index;
    results[i].error_code = alter_isr(controller, topic, broker_id, &asked->partitions[i]);
    const struct image_partition *partition = image_partition(topic, results[i].partition_index);
    if (partition)
      describe_state(partition, &results[i], arena);
  }
  return (struct alter_partition_response_topic){asked->topic_id, results, asked->partitions_count};
}

void handle_alter_partition(void *part, struct request *request) {
  struct controller *controller = part;
  if (controller_refuses(controller, request))
    return;
  const struct alter_partition_request *body = request->body;
  struct alter_partition_response *response = response_for(request);
  response->error_code = check_broker_epoch(controller, body->broker_id, body->broker_epoch);
  if (response->error_code == ERR_NONE) {
    response->topics =
        WIRE_NEW(&request->arena, alter_partition_response_topic, body->topics_count);
    response->topics_count = body->topics_count;
    for (int32_t i = 0; i < body->topics_count; i++)
      response->topics[i] =
          alter_topic(controller, body->broker_id, &body->topics[i], &request->arena);
  }
  controller_respond(controller, request, response);
}
