#include "sim/clients/commits.h"

#include "sim/clients/application.h"
#include "sim/clients/fetching.h"

static struct history_offset offset_of(const struct assigned_partition *partition, int64_t offset,
                                       struct answer_origin origin) {
  return (struct history_offset){.group = partition->consumer->options->group_id,
                                 .topic = partition->topic,
                                 .partition = partition->index,
                                 .offset = offset,
                                 .broker = origin.broker,
                                 .asked_us = origin.asked_us};
}

/* By `topic_id` if `topic` is NULL. Answers usually come in the order of the questions, so the
 * search goes on from `*cursor`. */
static struct assigned_partition *find_assigned(const struct consumer *consumer, const char *topic,
                                                struct uuid topic_id, int32_t index,
                                                size_t *cursor) {
  for (size_t tried = 0; tried < consumer->partitions.count; tried++) {
    struct assigned_partition *partition = consumer->partitions.items[*cursor];
    *cursor = (*cursor + 1) % consumer->partitions.count;
    if (partition->index == index && (topic ? text_equal(partition->topic, topic)
                                            : uuid_equal(partition->item.topic_id, topic_id)))
      return partition;
  }
  return NULL;
}

/* A commit needs the topic's id, if the cluster has any. */
static bool has_position(const struct assigned_partition *partition) {
  return partition->processed.offset >= 0 &&
         (!uuid_is_zero(partition->item.topic_id) || partition->has_no_id);
}

bool commits_have_any(const struct consumer *consumer) {
  EACH_PARTITION (partition, consumer)
    if (has_position(partition))
      return true;
  return false;
}

bool commits_lack_any(const struct consumer *consumer) {
  EACH_PARTITION (partition, consumer)
    if (partition->state == AWAITING_COMMITTED)
      return true;
  return false;
}

bool commits_prepare(struct consumer *consumer, struct offset_commit_request *request) {
  request->group_id = consumer->options->group_id;
  request->generation_id_or_member_epoch = consumer->generation;
  request->member_id = consumer->member_id;
  request->group_instance_id = consumer_identity(consumer).instance_id;
  struct offset_commit_request_partition *next =
      WIRE_NEW(&consumer->arena, offset_commit_request_partition, consumer->partitions.count);
  request->topics =
      WIRE_NEW(&consumer->arena, offset_commit_request_topic, consumer->partitions.count);
  struct offset_commit_request_topic *topic = NULL;
  EACH_PARTITION (partition, consumer) {
    struct position position = partition->committing = partition->processed;
    if (!has_position(partition))
      continue;
    if (!topic || !text_equal(topic->name, partition->topic)) {
      topic = &request->topics[request->topics_count++];
      *topic =
          (struct offset_commit_request_topic){partition->topic, partition->item.topic_id, next, 0};
    }
    topic->partitions_count++;
    *next++ = (struct offset_commit_request_partition){partition->index, position.offset,
                                                       position.epoch, bytes_of_text("")};
    struct history_offset sent = offset_of(partition, position.offset, (struct answer_origin){0});
    history_commit_sent(consumer->history, &sent);
  }
  return topic != NULL;
}

error_code commits_take_acknowledgement(struct consumer *consumer,
                                        const struct offset_commit_response *response,
                                        struct answer_origin origin) {
  error_code first_error = ERR_NONE;
  size_t cursor = 0;
  for (int32_t t = 0; t < response->topics_count; t++) {
    const struct offset_commit_response_topic *topic = &response->topics[t];
    for (int32_t p = 0; p < topic->partitions_count; p++) {
      const struct offset_commit_response_partition *answer = &topic->partitions[p];
      const struct assigned_partition *partition =
          find_assigned(consumer, *topic->name ? topic->name : NULL, topic->topic_id,
                        answer->partition_index, &cursor);
      if (first_error == ERR_NONE)
        first_error = answer->error_code;
      if (!partition || answer->error_code != ERR_NONE)
        continue;
      struct history_offset acked = offset_of(partition, partition->committing.offset, origin);
      history_commit_acked(consumer->history, &acked);
    }
  }
  return first_error;
}

/* Before version 8 a request has one group, in other fields. */
static void add_older_form(struct offset_fetch_request *request, struct arena *arena) {
  const struct offset_fetch_request_group *group = request->groups;
  request->group_id = group->group_id;
  request->topics = WIRE_NEW(arena, offset_fetch_request_topic, group->topics_count);
  request->topics_count = group->topics_count;
  for (int32_t t = 0; t < group->topics_count; t++)
    request->topics[t] = (struct offset_fetch_request_topic){
        group->topics[t].name, group->topics[t].partition_indexes,
        group->topics[t].partition_indexes_count};
}

struct offset_fetch_request commits_prepare_fetch(struct consumer *consumer) {
  struct offset_fetch_request_group *group =
      WIRE_NEW(&consumer->arena, offset_fetch_request_group, 1);
  group->group_id = consumer->options->group_id;
  if (consumer->options->protocol == PROTOCOL_CONSUMER) {
    group->member_id = consumer->member_id;
    group->member_epoch = consumer->generation;
  }
  group->topics =
      WIRE_NEW(&consumer->arena, offset_fetch_request_group_topic, consumer->partitions.count);
  group->topics_count = 0;
  int32_t *indexes = ARENA_NEW(&consumer->arena, int32_t, consumer->partitions.count);
  struct offset_fetch_request_group_topic *topic = NULL;
  EACH_PARTITION (partition, consumer) {
    partition->is_asked_about = partition->state == AWAITING_COMMITTED;
    if (!partition->is_asked_about)
      continue;
    if (!topic || topic->name != partition->topic) {
      topic = &group->topics[group->topics_count++];
      *topic = (struct offset_fetch_request_group_topic){.name = partition->topic,
                                                         .partition_indexes = indexes};
    }
    *indexes++ = partition->index;
    topic->partition_indexes_count++;
  }
  struct offset_fetch_request request = {
      .groups = group, .groups_count = 1, .require_stable = true};
  add_older_form(&request, &consumer->arena);
  return request;
}

static void take_position(struct assigned_partition *partition,
                          const struct offset_fetch_response_group_partition *answer,
                          struct answer_origin origin) {
  if (!partition || !partition->is_asked_about)
    return;
  partition->is_asked_about = false;
  struct history_offset fetched = offset_of(partition, answer->committed_offset, origin);
  history_commit_fetched(partition->consumer->history, &fetched);
  fetching_seek(partition,
                (struct position){answer->committed_offset, answer->committed_leader_epoch});
}

static struct offset_fetch_response_group *
group_of_older_form(const struct offset_fetch_response *response, struct arena *arena) {
  struct offset_fetch_response_group *group = WIRE_NEW(arena, offset_fetch_response_group, 1);
  group->error_code = response->error_code;
  group->topics = WIRE_NEW(arena, offset_fetch_response_group_topic, response->topics_count);
  group->topics_count = response->topics_count;
  for (int32_t t = 0; t < response->topics_count; t++) {
    const struct offset_fetch_response_topic *from = &response->topics[t];
    struct offset_fetch_response_group_topic *to = &group->topics[t];
    to->name = from->name;
    to->partitions = WIRE_NEW(arena, offset_fetch_response_group_partition, from->partitions_count);
    to->partitions_count = from->partitions_count;
    for (int32_t p = 0; p < from->partitions_count; p++) {
      const struct offset_fetch_response_partition *one = &from->partitions[p];
      to->partitions[p] = (struct offset_fetch_response_group_partition){
          one->partition_index, one->committed_offset, one->committed_leader_epoch, one->metadata,
          one->error_code};
    }
  }
  return group;
}

error_code commits_take_positions(struct consumer *consumer,
                                  const struct offset_fetch_response *response,
                                  struct answer_origin origin) {
  if (response->groups_count > 1)
    return ERR_UNKNOWN_SERVER_ERROR;
  const struct offset_fetch_response_group *group =
      response->groups_count == 1 ? response->groups
                                  : group_of_older_form(response, &consumer->arena);
  error_code first_error = group->error_code;
  size_t cursor = 0;
  for (int32_t t = 0; group->error_code == ERR_NONE && t < group->topics_count; t++) {
    for (int32_t p = 0; p < group->topics[t].partitions_count; p++) {
      const struct offset_fetch_response_group_partition *answer = &group->topics[t].partitions[p];
      if (answer->error_code == ERR_NONE)
        take_position(find_assigned(consumer, group->topics[t].name, (struct uuid){{0}},
                                    answer->partition_index, &cursor),
                      answer, origin);
      else if (first_error == ERR_NONE)
        first_error = answer->error_code;
    }
  }
  return first_error;
}
