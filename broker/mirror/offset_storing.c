/* The source's offsets are read before the local bounds, so that a mirror which keeps up clamps
 * nothing. */
#include "broker/group/commit_limits.h"
#include "broker/log/log.h"
#include "broker/mirror/mirrored.h"
#include "broker/mirror/offset_steps.h"
#include "broker/mirror/tail_check.h"
#include "broker/wire/constants.h"
#include "broker/wire/messages/records.h"

struct bounds {
  struct bounds_key {
    struct uuid topic_id;
    int32_t index;
  } key;
  const char *topic;
  bool is_same_topic;    /* as the one of that name at the source */
  struct uuid source_id; /* zero if the source has none */
  bool is_paused;
  bool is_known;
  int64_t start, end;
  int32_t start_epoch, end_epoch;
  int32_t proven_epoch; /* of the source's leader */
  UT_hash_handle hh;
};

void offset_sync_forget_bounds(struct offset_sync *sync) {
  HASH_CLEAR(hh, sync->bounds);
}

static bool is_wanted(const struct offset_sync_options *options, const struct image_topic *topic) {
  if (options->takes_no_others && !options->is_to_stop(options->context, topic))
    return false;
  if (topic->mirror_desired == DESIRED_PAUSED)
    return options->is_to_stop && options->is_to_stop(options->context, topic);
  return topic->mirror_desired == DESIRED_MIRRORING;
}

/* NULL unless the partition is the mirror's, is wanted, and has been aligned. */
static const struct image_topic *syncable_topic(struct offset_sync *sync, const char *name,
                                                int32_t index) {
  const struct image_topic *topic = image_topic(sync->task.context->image, name);
  const struct image_partition *partition = image_partition(topic, index);
  if (!partition || !is_wanted(&sync->options, topic) ||
      !text_equal(topic->mirror_name, sync->options.source->mirror_name))
    return NULL;
  sync->outcome.has_gaps |= !partition->mirror.aligned;
  return partition->mirror.aligned ? topic : NULL;
}

static struct bounds *find_bounds(struct offset_sync *sync, const struct image_topic *topic,
                                  int32_t index) {
  struct bounds_key key = {topic->id, index};
  struct bounds *bounds;
  HASH_FIND(hh, sync->bounds, &key, sizeof key, bounds);
  return bounds;
}

static void finish(struct offset_sync *sync) {
  sync->options.done(sync->options.context, &sync->outcome);
  task_free(sync);
}

/* ---- Last: commit ---- */

static error_code commit_error(const void *reply) {
  const struct offset_commit_response *response = reply;
  for (int32_t t = 0; t < response->topics_count; t++)
    for (int32_t p = 0; p < response->topics[t].partitions_count; p++)
      if (response->topics[t].partitions[p].error_code)
        return response->topics[t].partitions[p].error_code;
  return ERR_NONE;
}

static void on_committed(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct offset_sync *sync = call->task;
  const struct synced_group *group = call->subject;
  error_code code = reply->response ? commit_error(reply->response) : reply->error;
  if (!code)
    env_emit(sync->task.context->env, &(struct event){.type = EVENT_MIRROR_OFFSETS_SYNCED,
                                                      .mirror = sync->options.source->mirror_name,
                                                      .group = group->name});
  else if (code != ERR_UNKNOWN_MEMBER_ID)
    note_failure(sync, true);
  else if (sync->outcome.active_groups)
    sync->outcome.active_groups =
        arena_format(&sync->task.arena, "%s, %s", sync->outcome.active_groups, group->name);
  else
    sync->outcome.active_groups = group->name;
  end_call(sync);
}

/* An epoch that the log lacks would make consumers wait for a leader that never comes. */
static void clamp(struct offset_commit_request_partition *commit, const struct bounds *bounds) {
  int64_t offset = max_i64(min_i64(commit->committed_offset, bounds->end), bounds->start);
  if (offset != commit->committed_offset) {
    commit->committed_leader_epoch =
        offset == bounds->start ? bounds->start_epoch : bounds->end_epoch;
    commit->committed_metadata = bytes_of_text("");
  }
  commit->committed_offset = offset;
  commit->committed_leader_epoch = min_i32(commit->committed_leader_epoch, bounds->end_epoch);
}

/* A commit at the log's start follows no record, but its epoch can have the number of one that a
 * cut replaced. OffsetFetch would then send the group below the start, and its reset might skip. */
static void keep_at_start(struct offset_commit_request_partition *commit,
                          const struct image_partition *partition, const struct bounds *bounds) {
  struct commit_position position = {commit->committed_offset, commit->committed_leader_epoch};
  if (position.offset == bounds->start &&
      commit_within_cuts(position, partition->leader_epoch, &partition->mirror).offset <
          position.offset)
    commit->committed_leader_epoch = LOG_NO_EPOCH;
}

static void commit_group(struct offset_sync *sync, struct synced_group *group) {
  struct offset_commit_request request = offset_commit_request_default;
  request.group_id = group->name;
  request.topics = group->topics;
  for (int32_t i = 0; i < group->topic_count; i++) {
    struct offset_commit_request_partition *commit = group->topics[i].partitions;
    const struct image_topic *topic =
        syncable_topic(sync, group->topics[i].name, commit->partition_index);
    const struct bounds *bounds = topic ? find_bounds(sync, topic, commit->partition_index) : NULL;
    if (!bounds || !bounds->is_known)
      continue;
    sync->outcome.was_clamped |= commit->committed_offset > bounds->end;
    if (!env_planted_bug(sync->task.context->env, "synced-offset-not-clamped"))
      clamp(commit, bounds);
    keep_at_start(commit, image_partition(topic, commit->partition_index), bounds);
    if (sync->options.mode == OFFSETS_REHEARSE)
      sync->options.on_offset(sync->options.context,
                              &(struct offset_news){OFFSET_COPIED, group->name, bounds->topic,
                                                    commit->partition_index,
                                                    commit->committed_offset});
    else
      request.topics[request.topics_count++] = group->topics[i];
  }
  if (request.topics_count > 0)
    ask(sync, sync->local,
        (struct destination){
            .kind = TO_GROUP_COORDINATOR, .name = group->name, .error_of = commit_error},
        task_exchange(&sync->task, &offset_commit_api, &request, on_committed, group));
}

static void commit_groups(struct offset_sync *sync) {
  begin_step(sync, finish);
  HASH_EACH (struct synced_group, group, sync->groups)
    commit_group(sync, group);
  end_call(sync);
}

/* ---- Third: each partition's local start and end, and where its last epoch ends at the source */

static error_code epoch_end_error(const void *reply) {
  const struct offset_for_leader_epoch_response *response = reply;
  if (response->topics_count != 1 || response->topics[0].partitions_count != 1)
    return ERR_UNKNOWN_SERVER_ERROR;
  return response->topics[0].partitions->error_code;
}

/* If the source has replaced the local tail, offsets in it name other records there. If it lacks
 * the last epoch altogether, they may do so from anywhere on, and none is copied. */
static void on_epoch_end(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct offset_sync *sync = call->task;
  struct bounds *bounds = call->subject;
  const struct offset_for_leader_epoch_response *response = reply->response;
  bounds->is_known = response && !epoch_end_error(response) &&
                     response->topics->partitions->end_offset >= 0 &&
                     response->topics->partitions->leader_epoch == bounds->end_epoch;
  if (bounds->is_known)
    bounds->end = min_i64(bounds->end, response->topics->partitions->end_offset);
  sync->outcome.has_gaps |= !bounds->is_known;
  end_call(sync);
}

static void ask_epoch_end(struct offset_sync *sync, struct bounds *bounds) {
  struct offset_for_leader_epoch_request_partition partition = {
      bounds->key.index, bounds->proven_epoch, bounds->end_epoch};
  struct offset_for_leader_epoch_request_topic topic = {bounds->topic, &partition, 1};
  struct offset_for_leader_epoch_request request = {NO_NODE, &topic, 1};
  ask(sync, sync->options.source->cluster,
      (struct destination){.kind = TO_LEADER,
                           .name = bounds->topic,
                           .number = bounds->key.index,
                           .error_of = epoch_end_error},
      task_exchange(&sync->task, &offset_for_leader_epoch_api, &request, on_epoch_end, bounds));
}

static void compare_tails(struct offset_sync *sync, struct bounds *bounds) {
  tail_check_start(sync, &(struct tail_query){bounds->topic, bounds->key.topic_id,
                                              bounds->source_id, bounds->key.index, bounds->end,
                                              &bounds->is_known, bounds->is_paused});
}

static void ask_whether_log_holds(struct offset_sync *sync, struct bounds *bounds) {
  if (bounds->end_epoch >= 0 &&
      (uuid_equal(bounds->source_id, bounds->key.topic_id) || bounds->end == bounds->start))
    ask_epoch_end(sync, bounds);
  else
    compare_tails(sync, bounds);
}

/* Epochs do not show records that were replaced under the same number, but the leader's comparison
 * does. The source then confirms the leader epoch in which that was made. */
static error_code proof_error(const void *reply) {
  const struct read_mirror_offsets_response *response = reply;
  if (response->partitions_count != 1)
    return ERR_UNKNOWN_SERVER_ERROR;
  return response->partitions->proven_epoch == NOT_PROVEN ? ERR_OFFSET_NOT_AVAILABLE : ERR_NONE;
}

static void on_proof(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct offset_sync *sync = call->task;
  struct bounds *bounds = call->subject;
  const struct read_mirror_offsets_response *response = reply->response;
  bool is_proven = response && !proof_error(response);
  sync->outcome.has_gaps |= !is_proven;
  if (is_proven) {
    bounds->proven_epoch = response->partitions->proven_epoch;
    ask_whether_log_holds(sync, bounds);
  }
  end_call(call->task);
}

static void ask_for_proof(struct offset_sync *sync, struct bounds *bounds) {
  struct read_mirror_offsets_request_partition partition = {bounds->key.topic_id,
                                                            bounds->key.index};
  struct read_mirror_offsets_request request = {&partition, 1};
  ask(sync, sync->local,
      (struct destination){.kind = TO_LEADER,
                           .name = bounds->topic,
                           .number = bounds->key.index,
                           .error_of = proof_error},
      task_exchange(&sync->task, &read_mirror_offsets_api, &request, on_proof, bounds));
}

static error_code offset_error(const void *reply) {
  const struct list_offsets_response *response = reply;
  if (response->topics_count != 1 || response->topics[0].partitions_count != 1)
    return ERR_UNKNOWN_SERVER_ERROR;
  return response->topics[0].partitions->error_code;
}

static void ask_offset(struct offset_sync *sync, struct bounds *bounds, int64_t timestamp,
                       reply_callback on_reply) {
  struct list_offsets_request_partition partition = {bounds->key.index, -1, timestamp};
  struct list_offsets_request_topic topic = {bounds->topic, &partition, 1};
  struct list_offsets_request request = {NO_NODE, READ_UNCOMMITTED, &topic, .topics_count = 1};
  ask(sync, sync->local,
      (struct destination){.kind = TO_LEADER,
                           .name = bounds->topic,
                           .number = bounds->key.index,
                           .error_of = offset_error},
      task_exchange(&sync->task, &list_offsets_api, &request, on_reply, bounds));
}

static bool take_offset(struct offset_sync *sync, const struct reply *reply, int64_t *offset,
                        int32_t *epoch) {
  const struct list_offsets_response *response = reply->response;
  if (!response || offset_error(response)) {
    sync->outcome.has_gaps = true;
    return false;
  }
  *offset = response->topics->partitions->offset;
  *epoch = response->topics->partitions->leader_epoch;
  return true;
}

static void on_end(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct bounds *bounds = call->subject;
  if (take_offset(call->task, reply, &bounds->end, &bounds->end_epoch)) {
    /* An empty log cannot have diverged. */
    bounds->is_known = bounds->end_epoch < 0 && bounds->end == bounds->start;
    /* A paused leader holds no proof. Logs that share the last batch share all before it. */
    if (!bounds->is_known && bounds->is_paused)
      compare_tails(call->task, bounds);
    else if (!bounds->is_known)
      ask_for_proof(call->task, bounds);
  }
  end_call(call->task);
}

static void on_start(void *context, const struct reply *reply) {
  const struct task_call *call = context;
  struct bounds *bounds = call->subject;
  if (take_offset(call->task, reply, &bounds->start, &bounds->start_epoch))
    ask_offset(call->task, bounds, TIMESTAMP_LATEST, on_end);
  end_call(call->task);
}

static void find_all_bounds(struct offset_sync *sync) {
  begin_step(sync, commit_groups);
  HASH_EACH (struct bounds, bounds, sync->bounds)
    if (bounds->is_same_topic)
      ask_offset(sync, bounds, TIMESTAMP_EARLIEST, on_start);
  end_call(sync);
}

/* ---- Second: the topics' ids, since offsets come by name and a name can pass to a new topic */

static void confirm_topic(struct offset_sync *sync, const struct metadata_response_topic *theirs) {
  const struct image_topic *ours =
      theirs->name ? image_topic(sync->task.context->image, theirs->name) : NULL;
  if (!ours || theirs->error_code || !source_id_fits(ours, theirs->topic_id))
    return;
  for (int32_t i = 0; i < ours->partition_count; i++) {
    struct bounds *bounds = find_bounds(sync, ours, i);
    if (!bounds)
      continue;
    bounds->is_same_topic = true;
    bounds->is_paused = ours->mirror_desired == DESIRED_PAUSED;
    bounds->source_id = theirs->topic_id;
  }
}

static void on_topics(void *context, const struct reply *reply) {
  struct offset_sync *sync = ((struct task_call *)context)->task;
  const struct metadata_response *response = reply->response;
  for (int32_t i = 0; response && i < response->topics_count; i++)
    confirm_topic(sync, &response->topics[i]);
  HASH_EACH (const struct bounds, bounds, sync->bounds)
    sync->outcome.has_gaps |= !bounds->is_same_topic;
  end_call(sync);
}

void offset_sync_store(struct offset_sync *sync) {
  struct metadata_request request = {.topics_count = WIRE_NULL};
  begin_step(sync, find_all_bounds);
  if (sync->bounds)
    ask(sync, sync->options.source->cluster, (struct destination){.kind = TO_ANY_BROKER},
        task_exchange(&sync->task, &metadata_api, &request, on_topics, NULL));
  end_call(sync);
}

/* ---- First: the offsets that offset_reading.c has found ---- */

void offset_sync_take(struct offset_sync *sync, struct synced_group *group, const char *name,
                      const struct offset_fetch_response_partition *fetched) {
  struct arena *arena = &sync->task.arena;
  const struct image_topic *topic = syncable_topic(sync, name, fetched->partition_index);
  if (!topic || fetched->error_code || fetched->committed_offset < 0)
    return;
  struct bounds *bounds = find_bounds(sync, topic, fetched->partition_index);
  if (!bounds) {
    bounds = ARENA_NEW(arena, struct bounds, 1);
    bounds->key = (struct bounds_key){topic->id, fetched->partition_index};
    bounds->topic = arena_text(arena, name);
    HASH_ADD(hh, sync->bounds, key, sizeof bounds->key, bounds);
  }
  struct offset_commit_request_partition *commit =
      WIRE_NEW(arena, offset_commit_request_partition, 1);
  *commit = (struct offset_commit_request_partition){
      fetched->partition_index, fetched->committed_offset, fetched->committed_leader_epoch,
      arena_bytes(arena, fetched->metadata)};
  group->topics[group->topic_count++] =
      (struct offset_commit_request_topic){bounds->topic, topic->id, commit, 1};
}
