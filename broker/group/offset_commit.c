#include "broker/group/handlers.h"
#include "broker/group/rebalance.h"
#include "broker/group/records.h"

enum {
  FIRST_VERSION_WITH_GROUP_NOT_FOUND = 9,
  FIRST_VERSION_WITH_TOPIC_IDS = 10,
  MAX_TOMBSTONES_A_WRITE = 16
};

/* A commit from outside the group is taken only while the group is empty. The mirror's offset sync
 * relies on that to leave active groups alone. */
static error_code check_committer(struct group *group, const struct request *request) {
  const struct offset_commit_request *body = request->body;
  int32_t generation = body->generation_id_or_member_epoch;
  if (generation < 0 && (!group || group->state == GROUP_EMPTY))
    return group ? rebalance_store_emptiness(group) : ERR_NONE;
  if (!group)
    return request->version >= FIRST_VERSION_WITH_GROUP_NOT_FOUND ? ERR_GROUP_ID_NOT_FOUND
                                                                  : ERR_ILLEGAL_GENERATION;
  struct member *member;
  error_code code = find_current_member(group, body->member_id, generation, &member);
  if (code != ERR_NONE)
    return code;
  if (group->state == GROUP_COMPLETING)
    return ERR_REBALANCE_IN_PROGRESS;
  rebalance_note_alive(member);
  return ERR_NONE;
}

/* By id, a late commit for a deleted topic cannot land on another of the same name. */
static const struct image_topic *find_topic(const struct groups *service,
                                            const struct request *request,
                                            const struct offset_commit_request_topic *asked) {
  return request->version >= FIRST_VERSION_WITH_TOPIC_IDS
             ? image_topic_by_id(service->image, asked->topic_id)
             : image_topic(service->image, asked->name);
}

static error_code check_partition(const struct groups *service, const struct request *request,
                                  const struct image_topic *topic,
                                  const struct offset_commit_request_partition *commit) {
  if (!topic && request->version >= FIRST_VERSION_WITH_TOPIC_IDS)
    return ERR_UNKNOWN_TOPIC_ID;
  if (!image_partition(topic, commit->partition_index))
    return ERR_UNKNOWN_TOPIC_OR_PARTITION;
  if (commit->committed_metadata.size > (size_t)service->config->offset_metadata_max_bytes)
    return ERR_OFFSET_METADATA_TOO_LARGE;
  return ERR_NONE;
}

/* A response in which the partitions that can be committed have no error. */
static struct offset_commit_response *check_partitions(const struct groups *service,
                                                       struct request *request) {
  const struct offset_commit_request *body = request->body;
  struct offset_commit_response *response = WIRE_NEW(&request->arena, offset_commit_response, 1);
  response->topics = WIRE_NEW(&request->arena, offset_commit_response_topic, body->topics_count);
  response->topics_count = body->topics_count;
  for (int32_t t = 0; t < body->topics_count; t++) {
    const struct offset_commit_request_topic *asked = &body->topics[t];
    const struct image_topic *topic = find_topic(service, request, asked);
    struct offset_commit_response_partition *answers =
        WIRE_NEW(&request->arena, offset_commit_response_partition, asked->partitions_count);
    response->topics[t] =
        (struct offset_commit_response_topic){.name = asked->name,
                                              .topic_id = asked->topic_id,
                                              .partitions = answers,
                                              .partitions_count = asked->partitions_count};
    for (int32_t p = 0; p < asked->partitions_count; p++) {
      answers[p].partition_index = asked->partitions[p].partition_index;
      answers[p].error_code = check_partition(service, request, topic, &asked->partitions[p]);
    }
  }
  return response;
}

static void set_commit_error(void *answer, error_code error) {
  struct offset_commit_response *response = answer;
  for (int32_t t = 0; t < response->topics_count; t++)
    for (int32_t p = 0; p < response->topics[t].partitions_count; p++)
      if (response->topics[t].partitions[p].error_code == ERR_NONE)
        response->topics[t].partitions[p].error_code = error;
}

static void add_offset(struct group_shard *shard, const char *group_id,
                       const struct image_topic *topic,
                       const struct offset_commit_request_partition *commit) {
  struct offset_commit_key key = {group_id, topic->name, commit->partition_index};
  struct offset_commit_value value = offset_commit_value_default;
  value.offset = commit->committed_offset;
  value.leader_epoch = commit->committed_leader_epoch;
  value.metadata = commit->committed_metadata;
  value.commit_timestamp = env_wall_ms(shard->service->env);
  value.topic_id = topic->id;
  /* The consumer may have read from a leader that this broker has yet to hear of. */
  value.committed_in_epoch = max_i32(image_partition(topic, commit->partition_index)->leader_epoch,
                                     commit->committed_leader_epoch);
  group_records_add_offset(shard, &key, &value);
}

static error_code write_offsets(struct group_shard *shard, const struct request *request,
                                const struct offset_commit_response *checked) {
  const struct offset_commit_request *body = request->body;
  for (int32_t t = 0; t < body->topics_count; t++) {
    const struct image_topic *topic = find_topic(shard->service, request, &body->topics[t]);
    for (int32_t p = 0; p < body->topics[t].partitions_count; p++)
      if (checked->topics[t].partitions[p].error_code == ERR_NONE)
        add_offset(shard, body->group_id, topic, &body->topics[t].partitions[p]);
  }
  error_code code = shard_write(shard->shard);
  return code == ERR_MESSAGE_TOO_LARGE ? ERR_INVALID_COMMIT_OFFSET_SIZE : code;
}

void handle_offset_commit(void *part, struct request *request) {
  const struct offset_commit_request *body = request->body;
  struct offset_commit_response *response = check_partitions(part, request);
  struct group_shard *shard;
  error_code code = group_shard_find(part, body->group_id, &shard);
  if (code != ERR_NONE) {
    set_commit_error(response, code);
    request_respond(request, response);
    return;
  }
  code = check_committer(group_find(shard, body->group_id), request);
  if (code == ERR_NONE)
    code = write_offsets(shard, request, response);
  set_commit_error(response, code);
  shard_respond(shard->shard, request, response, set_commit_error);
}

/* Adds tombstones for some of the group's orphans, and says whether it found any. */
static bool add_tombstones(const struct group *group) {
  const struct image *image = group->shard->service->image;
  int32_t count = 0;
  HASH_EACH (struct topic_offsets, topic, group->offsets)
    HASH_EACH (struct committed_offset, committed, topic->partitions) {
      if (image_topic_by_id(image, committed->topic_id))
        continue;
      struct offset_commit_key key = {group->id, topic->name, committed->partition};
      group_records_add_offset(group->shard, &key, NULL);
      if (++count == MAX_TOMBSTONES_A_WRITE)
        return true;
    }
  return count > 0;
}

void delete_orphaned_offsets(struct group_shard *shard) {
  HASH_EACH (struct group, group, shard->groups)
    while (add_tombstones(group))
      if (shard_write(shard->shard) != ERR_NONE)
        return; /* OffsetFetch hides them, and the next load or deletion tries again */
}
