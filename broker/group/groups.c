#include "broker/group/groups.h"

#include "broker/group/handlers.h"
#include "broker/group/rebalance.h"
#include "broker/group/records.h"

static void *new_shard(void *context, struct shard *shard) {
  struct group_shard *state = NEW(struct group_shard);
  state->service = context;
  state->shard = shard;
  return state;
}

/* The stored members go on in their generation, with sessions that start now. */
static void on_shard_loaded(void *state) {
  struct group_shard *shard = state;
  shard->is_loaded = true;
  HASH_EACH (struct group, group, shard->groups)
    HASH_EACH (struct member, member, group->members)
      rebalance_note_alive(member);
  delete_orphaned_offsets(shard);
}

static void free_shard(void *state, bool halted) {
  struct group_shard *shard = state;
  if (!halted)
    HASH_EACH (struct group, group, shard->groups)
      rebalance_abandon(group);
  HASH_RELEASE(struct group, shard->groups, group_free);
  arena_free(&shard->scratch);
  free(shard);
}

static const struct shard_operations operations = {.new_state = new_shard,
                                                   .replay = group_records_replay,
                                                   .loaded = on_shard_loaded,
                                                   .free_state = free_shard};

struct groups *groups_new(struct env *env, const struct broker_config *config,
                          const struct image *image, struct replicas *replicas,
                          struct topic_creator *topic_creator) {
  struct groups *groups = NEW(struct groups);
  *groups = (struct groups){.env = env, .config = config, .image = image};
  groups->coordinator = coordinator_new(
      &(struct coordinator_options){.env = env,
                                    .replicas = replicas,
                                    .image = image,
                                    .topic_creator = topic_creator,
                                    .topic = OFFSETS_TOPIC,
                                    .partition_count = config->offsets_topic_partitions,
                                    .replica_count = config->offsets_topic_replicas,
                                    .segment_bytes = config->offsets_topic_segment_bytes,
                                    .timeout_ms = config->offsets_commit_timeout_ms,
                                    .operations = &operations,
                                    .context = groups});
  return groups;
}

void groups_free(struct groups *groups) {
  if (!groups)
    return;
  coordinator_free(groups->coordinator);
  free(groups);
}

static bool may_have_deleted_topic(const struct image *image, const struct image_changes *changes) {
  for (size_t i = 0; i < changes->topics.count; i++)
    if (!image_topic_by_id(image, changes->topics.items[i].topic_id))
      return true;
  return changes->everything;
}

void groups_apply_changes(struct groups *groups, const struct image_changes *changes) {
  if (!may_have_deleted_topic(groups->image, changes))
    return;
  for (struct shard *shard = NULL; (shard = coordinator_next_shard(groups->coordinator, shard));)
    delete_orphaned_offsets(shard_state(shard));
}

const struct route group_routes[] = {
    {&find_coordinator_api, handle_find_coordinator},
    {&join_group_api, handle_join_group},
    {&sync_group_api, handle_sync_group},
    {&heartbeat_api, handle_heartbeat},
    {&leave_group_api, handle_leave_group},
    {&offset_commit_api, handle_offset_commit},
    {&offset_fetch_api, handle_offset_fetch},
    {&list_groups_api, handle_list_groups},
    {&describe_groups_api, handle_describe_groups},
    {0},
};
