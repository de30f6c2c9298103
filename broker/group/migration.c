#include "broker/group/migration.h"

#include "broker/group/consumer_protocol.h"
#include "broker/group/modern_records.h"
#include "broker/group/rebalance.h"
#include "broker/group/records.h"

static bool policy_allows(const struct group *group, const char *direction) {
  const char *policy = group->shard->service->config->consumer_migration_policy;
  return text_list_has(policy, direction) || text_list_has(policy, "bidirectional");
}

/* ---- Between topics' names and their ids ---- */

/* A topic that does not exist gets no partitions. */
static struct topic_partitions by_id(const struct image *image, const char *name,
                                     int32_t *partitions, int32_t count) {
  const struct image_topic *topic = image_topic(image, name);
  return topic ? (struct topic_partitions){topic->id, partitions, count}
               : (struct topic_partitions){0};
}

bool migration_read_subscription(const struct image *image, struct bytes subscription,
                                 struct member_report *report, struct arena *arena) {
  struct consumer_protocol_subscription *read = subscription_decode(subscription, arena);
  if (!read)
    return false;
  struct topic_partitions *owned = WIRE_NEW(arena, topic_partitions, read->owned_partitions_count);
  for (int32_t i = 0; i < read->owned_partitions_count; i++) {
    const struct consumer_protocol_subscription_topic *topic = &read->owned_partitions[i];
    owned[i] = by_id(image, topic->topic, topic->partitions, topic->partitions_count);
  }
  report->tells_owned = true;
  report->owned = partition_set_from_wire(owned, read->owned_partitions_count, arena);
  report->metadata.rack_id = read->rack_id;
  report->metadata.subscribed_topic_names = read->topics;
  report->metadata.subscribed_topic_names_count =
      name_set_of(read->topics, read->topics_count).count;
  return true;
}

static struct partition_set set_of_assignment(const struct image *image,
                                              const struct consumer_protocol_assignment *assignment,
                                              struct arena *arena) {
  int32_t count = assignment->assigned_partitions_count;
  struct topic_partitions *topics = WIRE_NEW(arena, topic_partitions, count);
  for (int32_t i = 0; i < count; i++) {
    const struct consumer_protocol_assignment_topic *topic = &assignment->assigned_partitions[i];
    topics[i] = by_id(image, topic->topic, topic->partitions, topic->partitions_count);
  }
  return partition_set_from_wire(topics, count, arena);
}

struct bytes migration_assignment(const struct modern_member *member, struct arena *arena) {
  int32_t count;
  const struct topic_partitions *topics =
      partition_set_to_wire(member->current.assigned, &count, arena);
  struct consumer_protocol_assignment assignment = {
      .assigned_partitions = WIRE_NEW(arena, consumer_protocol_assignment_topic, count)};
  for (int32_t i = 0; i < count; i++) {
    const struct image_topic *topic =
        image_topic_by_id(member->group->shard->service->image, topics[i].topic_id);
    if (topic)
      assignment.assigned_partitions[assignment.assigned_partitions_count++] =
          (struct consumer_protocol_assignment_topic){topic->name, topics[i].partitions,
                                                      topics[i].partitions_count};
  }
  const struct member_metadata_value_classic *classic = member->metadata->classic;
  int16_t version = 0;
  if (classic->protocols_count > 0)
    version = consumer_protocol_version(classic->protocols->metadata);
  return consumer_protocol_encode(&consumer_protocol_assignment_type, version, &assignment, arena);
}

/* ---- Classic members' protocols ---- */

struct member_metadata_value_classic *
migration_classic_part(const struct join_group_request_protocol *protocols, int32_t count,
                       int32_t session_timeout_ms, struct arena *arena) {
  struct member_metadata_value_classic *classic = WIRE_NEW(arena, member_metadata_value_classic, 1);
  *classic = (struct member_metadata_value_classic){
      .session_timeout_ms = session_timeout_ms,
      .protocols = WIRE_NEW(arena, member_metadata_value_protocol, count),
      .protocols_count = count};
  for (int32_t i = 0; i < count; i++)
    classic->protocols[i] =
        (struct member_metadata_value_protocol){protocols[i].name, protocols[i].metadata};
  return classic;
}

static const struct member_metadata_value_protocol *protocol_of(const struct modern_member *member,
                                                                const char *name) {
  const struct member_metadata_value_classic *classic = member->metadata->classic;
  for (int32_t i = 0; i < classic->protocols_count; i++)
    if (text_equal(classic->protocols[i].name, name))
      return &classic->protocols[i];
  return NULL;
}

bool migration_all_support(const struct group *group, const char *protocol_name) {
  HASH_EACH (struct modern_member, member, group->modern.members)
    if (modern_member_is_classic(member) && !protocol_of(member, protocol_name))
      return false;
  return true;
}

/* ---- Upgrading ---- */

struct carried_member {
  struct member_report report;
  struct current_assignment current;
};

/* False if its bytes are malformed, or hold a custom assignor's data, which would be lost. */
static bool carry(const struct member *member, struct carried_member *carried,
                  struct arena *arena) {
  const struct group *group = member->group;
  const struct image *image = group->shard->service->image;
  carried->report.member_id = member->id;
  carried->report.metadata = (struct member_metadata_value){
      .instance_id = member->instance_id,
      .client_id = member->client_id,
      .client_host = member->client_host,
      .rebalance_timeout_ms = member->rebalance_timeout_ms,
      .classic = migration_classic_part(member->protocols, member->protocol_count,
                                        member->session_timeout_ms, arena),
      .classic_count = 1};
  const struct consumer_protocol_assignment *assignment =
      assignment_decode(buffer_bytes(&member->assignment), arena);
  if (!assignment || assignment->user_data.size > 0 ||
      !migration_read_subscription(image, member_any_subscription(member), &carried->report, arena))
    return false;
  struct current_assignment *current = &carried->current;
  current->epoch = current->previous_epoch = group->generation;
  current->assigned = set_of_assignment(image, assignment, arena);
  /* In the middle of a cooperative rebalance it has more than it was last assigned. */
  current->revoking = partition_set_minus(carried->report.owned, current->assigned, arena);
  current->progress = current->revoking.count > 0 ? MEMBER_REVOKING : MEMBER_STABLE;
  return true;
}

static const char *obstacle_to_upgrade(const struct group *group, struct carried_member *carried,
                                       struct arena *arena) {
  if (!policy_allows(group, "upgrade"))
    return "group.consumer.migration.policy forbids it";
  if (!text_equal(group->protocol_type, CONSUMER_PROTOCOL_TYPE))
    return "its members are not consumers";
  if (HASH_COUNT(group->members) > (unsigned)group->shard->service->config->consumer_max_size)
    return "it has more members than group.consumer.max.size";
  HASH_EACH (struct member, member, group->members)
    if (!carry(member, carried++, arena))
      return "a member uses a custom assignor, or sent malformed data";
  return NULL;
}

error_code migration_upgrade(struct group *group, struct arena *arena, struct error *error) {
  size_t count = HASH_COUNT(group->members);
  struct carried_member *carried = ARENA_NEW(arena, struct carried_member, count);
  const char *obstacle = count > 0 ? obstacle_to_upgrade(group, carried, arena) : NULL;
  if (obstacle)
    return error_set(error, ERR_GROUP_ID_NOT_FOUND,
                     "The classic group cannot become a consumer group: %s.", obstacle);
  struct modern_writer writer = {group->shard, arena_text(arena, group->id), arena};
  int32_t epoch = count > 0 ? group->generation : 0;
  group_records_add_tombstones(group);
  modern_add_epoch(writer, epoch, 0);
  modern_add_target_epoch(writer, epoch);
  for (size_t i = 0; i < count; i++) {
    modern_add_metadata(writer, carried[i].report.member_id, &carried[i].report.metadata);
    modern_add_target(writer, carried[i].report.member_id, carried[i].current.assigned);
    modern_add_current(writer, carried[i].report.member_id, &carried[i].current);
  }
  error_code code = shard_write(writer.shard->shard);
  if (code != ERR_NONE || count == 0)
    return code;
  ENV_PROBE(writer.shard->service->env, "group-upgraded-live");
  reconcile_resume(group_find(writer.shard, writer.group_id));
  return ERR_NONE;
}

/* ---- Downgrading ---- */

/* NULL if no other member remains, or they share none. */
static const char *shared_protocol(const struct group *group, const struct modern_member *leaver) {
  const struct modern_member *first = group->modern.members;
  if (first && first == leaver)
    first = first->hh.next;
  for (int32_t i = 0; first && i < first->metadata->classic->protocols_count; i++)
    if (migration_all_support(group, first->metadata->classic->protocols[i].name))
      return first->metadata->classic->protocols[i].name;
  return NULL;
}

bool migration_should_downgrade(const struct group *group, const struct modern_member *leaver) {
  int32_t count = 0;
  HASH_EACH (struct modern_member, member, group->modern.members) {
    if (member != leaver && !modern_member_is_classic(member))
      return false;
    count += member != leaver;
  }
  return policy_allows(group, "downgrade") &&
         count <= group->shard->service->config->group_max_size && shared_protocol(group, leaver);
}

static struct group_metadata_value_member as_classic(const struct modern_member *member,
                                                     const char *protocol, struct arena *arena) {
  const struct member_metadata_value *metadata = member->metadata;
  return (struct group_metadata_value_member){
      .member_id = member->id,
      .group_instance_id = metadata->instance_id,
      .client_id = metadata->client_id,
      .client_host = metadata->client_host,
      .rebalance_timeout = metadata->rebalance_timeout_ms,
      .session_timeout = metadata->classic->session_timeout_ms,
      .subscription = protocol_of(member, protocol)->metadata,
      .assignment = migration_assignment(member, arena)};
}

error_code migration_downgrade(struct group *group, const struct modern_member *leaver,
                               struct arena *arena) {
  struct group_shard *shard = group->shard;
  const char *group_id = arena_text(arena, group->id);
  struct group_metadata_value value = {
      .protocol_type = CONSUMER_PROTOCOL_TYPE,
      .generation = group->modern.epoch,
      .protocol = shared_protocol(group, leaver),
      .current_state_timestamp = env_wall_ms(group->env),
      .members = WIRE_NEW(arena, group_metadata_value_member, HASH_COUNT(group->modern.members))};
  HASH_EACH (struct modern_member, member, group->modern.members)
    if (member != leaver)
      value.members[value.members_count++] = as_classic(member, value.protocol, arena);
  /* It names no leader, so that the next coordinator too knows to rebalance. */
  modern_add_group_tombstones(group);
  group_records_add_classic(shard, group_id, &value);
  error_code code = shard_write(shard->shard);
  if (code != ERR_NONE)
    return code;
  ENV_PROBE(shard->service->env, "group-downgraded-live");
  rebalance_resume(group_find(shard, group_id));
  return ERR_NONE;
}
