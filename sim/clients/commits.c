#include "sim/clients/commits.h"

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
                                                int32_t *cursor) {
  for (int32_t tried = 0; tried < consumer->partition_count; tried++) {
    struct assigned_partition *partition = &consumer->partitions[*cursor];
    *cursor = (*cursor + 1) % consumer->partition_count;
    if (partition->index == index && (topic ? text_equal(partition->topic, topic)
                                            : uuid_equal(partition->item.topic_id, topic_id)))
      return partition;
  }
  return NULL;
}

bool commits_prepare(struct consumer *consumer, struct offset_commit_request *request) {
  struct offset_commit_request_partition *next =
      WIRE_NEW(&consumer->arena, offset_commit_request_partition, consumer->partition_count);
  request->topics =
      WIRE_NEW(&consumer->arena, offset_commit_request_topic, consumer->partition_count);
  struct offset_commit_request_topic *topic = NULL;
  for (int32_t i = 0; i < consumer->partition_count; i++) {
    struct assigned_partition *partition = &consumer->partitions[i];
    struct position position = partition->committing = partition->processed;
    if (position.offset < 0 || uuid_is_zero(partition->item.topic_id))
      continue;
    if (!topic || !uuid_equal(topic->topic_id, partition->item.topic_id)) {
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
  int32_t cursor = 0;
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

struct offset_fetch_request commits_prepare_fetch(struct consumer *consumer) {
  struct offset_fetch_request_group *group =
      WIRE_NEW(&consumer->arena, offset_fetch_request_group, 1);
  group->group_id = consumer->options->group_id;
  group->topics =
      WIRE_NEW(&consumer->arena, offset_fetch_request_group_topic, consumer->partition_count);
  group->topics_count = 0;
  int32_t *indexes = ARENA_NEW(&consumer->arena, int32_t, consumer->partition_count);
  struct offset_fetch_request_group_topic *topic = NULL;
  for (int32_t i = 0; i < consumer->partition_count; i++) {
    const struct assigned_partition *partition = &consumer->partitions[i];
    if (!topic || topic->name != partition->topic) {
      topic = &group->topics[group->topics_count++];
      *topic = (struct offset_fetch_request_group_topic){.name = partition->topic,
                                                         .partition_indexes = &indexes[i]};
    }
    indexes[i] = partition->index;
    topic->partition_indexes_count++;
  }
  return (struct offset_fetch_request){.groups = group, .groups_count = 1, .require_stable = true};
}

static error_code error_of_fetch(const struct consumer *consumer,
                                 const struct offset_fetch_response_group *group) {
  if (group->error_code != ERR_NONE)
    return group->error_code;
  int32_t answer_count = 0;
  for (int32_t t = 0; t < group->topics_count; t++)
    for (int32_t p = 0; p < group->topics[t].partitions_count; p++, answer_count++)
      if (group->topics[t].partitions[p].error_code != ERR_NONE)
        return group->topics[t].partitions[p].error_code;
  return answer_count == consumer->partition_count ? ERR_NONE : ERR_UNKNOWN_SERVER_ERROR;
}

error_code commits_take_positions(struct consumer *consumer,
                                  const struct offset_fetch_response *response,
                                  struct answer_origin origin) {
  if (response->groups_count != 1)
    return ERR_UNKNOWN_SERVER_ERROR;
  const struct offset_fetch_response_group *group = response->groups;
  error_code code = error_of_fetch(consumer, group);
  int32_t cursor = 0;
  for (int32_t t = 0; code == ERR_NONE && t < group->topics_count; t++) {
    for (int32_t p = 0; p < group->topics[t].partitions_count; p++) {
      const struct offset_fetch_response_group_partition *answer = &group->topics[t].partitions[p];
      struct assigned_partition *partition = find_assigned(
          consumer, group->topics[t].name, (struct uuid){{0}}, answer->partition_index, &cursor);
      if (!partition)
        continue;
      struct history_offset fetched = offset_of(partition, answer->committed_offset, origin);
      history_commit_fetched(consumer->history, &fetched);
      fetching_seek(partition,
                    (struct position){answer->committed_offset, answer->committed_leader_epoch});
    }
  }
  return code;
}
