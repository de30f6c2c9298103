/* Groups and their offsets. A fetch names no group, so it is taken to be for those that its
 * client.id has spoken for. */
#include "broker/wire/messages/consumer_groups.h"
#include "broker/wire/messages/groups.h"
#include "sim/outside/tap_internal.h"
#include "sim/world/view.h"

enum { DELETED_OFFSET = -1 };

/* ---- Who reads for which group ---- */

static bool is_callers(const struct tap_call *call, const struct tap_reader *reader,
                       const char *topic) {
  return reader->application == call->line->application &&
         bytes_equal(reader->client_id, call->client_id) && text_equal(reader->topic, topic);
}

static void note_reader(const struct tap_call *call, const char *group, const char *topic) {
  struct tap *tap = call->tap;
  for (size_t i = 0; i < tap->readers.count; i++)
    if (is_callers(call, &tap->readers.items[i], topic) &&
        text_equal(tap->readers.items[i].group, group))
      return;
  *VECTOR_PUSH(&tap->readers) =
      (struct tap_reader){call->line->application, call->client_id, arena_text(&tap->arena, group),
                          arena_text(&tap->arena, topic)};
}

static void add_groups(const struct tap_call *call, const char *topic, struct text_list *groups) {
  for (size_t i = 0; i < call->tap->readers.count; i++)
    if (is_callers(call, &call->tap->readers.items[i], topic))
      groups->items[groups->count++] = call->tap->readers.items[i].group;
}

struct text_list tap_groups_reading(const struct tap_call *call, const char *topic) {
  struct text_list groups = {
      .items = ARENA_NEW(&call->tap->scratch, char *, call->tap->readers.count + 1)};
  add_groups(call, topic, &groups);
  if (groups.count == 0)
    add_groups(call, NULL, &groups);
  if (groups.count == 0)
    groups.items[groups.count++] = tap_client(call)->name;
  return groups;
}

static void on_join(struct tap_call *call, const void *message) {
  const struct join_group_request *request = message;
  note_reader(call, request->group_id, NULL);
}

static void on_heartbeat(struct tap_call *call, const void *message) {
  const struct consumer_group_heartbeat_request *request = message;
  note_reader(call, request->group_id, NULL);
}

/* ---- OffsetCommit ---- */

void tap_note_commit(const struct tap_call *call, const struct history_offset *commit) {
  note_reader(call, commit->group, commit->topic);
  real_application_committing(call->line->application, commit);
}

static void on_commit(struct tap_call *call, const void *message) {
  const struct offset_commit_request *request = message;
  TAP_EACH (topic, request, topics) {
    const char *name = tap_topic_name(call, topic->name, topic->topic_id);
    TAP_EACH (partition, topic, partitions) {
      if (!name)
        break;
      struct history_offset commit = tap_offset(
          call, request->group_id, name, partition->partition_index, partition->committed_offset);
      history_commit_sent(tap_client(call), &commit);
      tap_note_commit(call, &commit);
    }
  }
}

/* NULL unless the request has the partition exactly once. */
static const struct offset_commit_request_partition *
find_commit(const struct tap_call *call, const struct offset_commit_request *request,
            const char *name, int32_t index) {
  const struct offset_commit_request_partition *found = NULL;
  size_t count = 0;
  TAP_EACH (topic, request, topics) {
    if (!name || !text_equal(tap_topic_name(call, topic->name, topic->topic_id), name))
      continue;
    TAP_EACH (partition, topic, partitions) {
      count += partition->partition_index == index;
      found = partition->partition_index == index ? partition : found;
    }
  }
  return count == 1 ? found : NULL;
}

static void on_committed(struct tap_call *call, const void *asked, const void *answered) {
  const struct offset_commit_request *request = asked;
  const struct offset_commit_response *response = answered;
  TAP_EACH (topic, response, topics) {
    const char *name = tap_topic_name(call, topic->name, topic->topic_id);
    TAP_EACH (partition, topic, partitions) {
      const struct offset_commit_request_partition *sent =
          find_commit(call, request, name, partition->partition_index);
      if (!sent || partition->error_code != ERR_NONE)
        continue;
      struct history_offset commit =
          tap_offset(call, request->group_id, name, sent->partition_index, sent->committed_offset);
      history_commit_acked(tap_client(call), &commit);
    }
  }
}

/* ---- OffsetFetch ---- */

static void tell_fetched(const struct tap_call *call, struct history_offset answer,
                         error_code code) {
  if (!answer.topic || code != ERR_NONE)
    return;
  history_commit_fetched(tap_client(call), &answer);
  note_reader(call, answer.group, answer.topic);
}

static void tell_group_fetched(const struct tap_call *call,
                               const struct offset_fetch_response_group *group) {
  TAP_EACH (topic, group, topics) {
    const char *name = tap_topic_name(call, topic->name, topic->topic_id);
    TAP_EACH (partition, topic, partitions) {
      tell_fetched(call,
                   tap_offset(call, group->group_id, name, partition->partition_index,
                              partition->committed_offset),
                   group->error_code ? group->error_code : partition->error_code);
    }
  }
}

static void on_offsets_fetched(struct tap_call *call, const void *asked, const void *answered) {
  const struct offset_fetch_request *request = asked;
  const struct offset_fetch_response *response = answered;
  TAP_EACH (topic, response, topics) {
    TAP_EACH (partition, topic, partitions) {
      tell_fetched(call,
                   tap_offset(call, request->group_id, topic->name, partition->partition_index,
                              partition->committed_offset),
                   response->error_code ? response->error_code : partition->error_code);
    }
  }
  TAP_EACH (group, response, groups) {
    tell_group_fetched(call, group);
  }
}

/* ---- Deletions ---- */

static void tell_deletion(const struct tap_call *call, const char *group, const char *topic,
                          int32_t partition) {
  struct history_offset deletion = tap_offset(call, group, topic, partition, DELETED_OFFSET);
  history_commit_sent(tap_client(call), &deletion);
}

static void on_delete_offsets(struct tap_call *call, const void *message) {
  const struct offset_delete_request *request = message;
  TAP_EACH (topic, request, topics) {
    TAP_EACH (partition, topic, partitions) {
      tell_deletion(call, request->group_id, topic->name, partition->partition_index);
    }
  }
}

static void on_delete_groups(struct tap_call *call, const void *message) {
  const struct delete_groups_request *request = message;
  TAP_EACH (group, request, groups_names) {
    for (const struct topic_view *topic = NULL;
         (topic = view_next_topic(call->line->cluster, topic));)
      for (size_t i = 0; i < topic->partitions.count; i++)
        tell_deletion(call, *group, topic->name, (int32_t)i);
  }
}

const struct tap_api TAP_GROUP_APIS[] = {
    {&join_group_api, .on_request = on_join},
    {&consumer_group_heartbeat_api, .on_request = on_heartbeat},
    {&offset_commit_api, .on_request = on_commit, .on_response = on_committed},
    {&offset_fetch_api, .on_response = on_offsets_fetched},
    {&offset_delete_api, .on_request = on_delete_offsets},
    {&delete_groups_api, .on_request = on_delete_groups},
    {0},
};
