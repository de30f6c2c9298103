#include "broker/wire/messages/quorum.h"
#include "broker/quorum/state.h"
#include "broker/wire/messages/records.h"

const struct route quorum_routes[] = {
    {&vote_api, quorum_handle_vote, NEEDS_CLUSTER_ACTION},
    {&begin_quorum_epoch_api, quorum_handle_begin_epoch, NEEDS_CLUSTER_ACTION},
    {&end_quorum_epoch_api, quorum_handle_end_epoch, NEEDS_CLUSTER_ACTION},
    {&fetch_api, quorum_handle_fetch, NEEDS_CLUSTER_ACTION},
    {&fetch_snapshot_api, quorum_handle_fetch_snapshot, NEEDS_CLUSTER_ACTION},
    {0},
};

const struct image *quorum_image(const struct quorum *quorum) {
  return &quorum->store.image;
}

bool quorum_has_caught_up(const struct quorum *quorum) {
  return quorum->has_caught_up;
}

int32_t quorum_leader(const struct quorum *quorum) {
  return quorum->role == ROLE_FOLLOWER || quorum->role == ROLE_LEADER ? quorum->leader_id : NO_NODE;
}

int32_t quorum_epoch(const struct quorum *quorum) {
  return quorum->election.ballot.epoch;
}

bool quorum_is_leader(const struct quorum *quorum) {
  return quorum->role == ROLE_LEADER;
}

/* ---- Watchers ---- */

void quorum_watch(struct quorum *quorum, struct quorum_watcher *watcher) {
  DL_APPEND(quorum->watchers, watcher);
}

void quorum_unwatch(struct quorum *quorum, struct quorum_watcher *watcher) {
  if (quorum->next_watcher == watcher)
    quorum->next_watcher = watcher->next;
  DL_DELETE(quorum->watchers, watcher);
}

static struct quorum_watcher *take_watcher(struct quorum *quorum, struct quorum_watcher *watcher) {
  quorum->next_watcher = watcher ? watcher->next : NULL;
  return watcher;
}

/* Nothing that a watcher may call leads here again, so one cursor is enough. */
#define EACH_WATCHER(watcher, quorum)                                                              \
  for (struct quorum_watcher *watcher = take_watcher(quorum, (quorum)->watchers); watcher;         \
       watcher = take_watcher(quorum, (quorum)->next_watcher))

void quorum_announce_leader(struct quorum *quorum) {
  retirement_note_leader(quorum);
  EACH_WATCHER(watcher, quorum) {
    if (watcher->on_leader)
      watcher->on_leader(watcher->context);
  }
}

static void on_decided(void *context, const struct metadata_record *record) {
  struct quorum *quorum = context;
  EACH_WATCHER(watcher, quorum) {
    if (watcher->on_decided)
      watcher->on_decided(watcher->context, record);
  }
}

static void join_cluster(struct quorum *quorum) {
  if (quorum->store.image.cluster_id)
    data_folder_join_cluster(quorum->folder, quorum->store.image.cluster_id);
}

static void on_image(void *context, const struct image_changes *changes) {
  struct quorum *quorum = context;
  join_cluster(quorum);
  EACH_WATCHER(watcher, quorum) {
    if (watcher->on_image)
      watcher->on_image(watcher->context, changes);
  }
}

static void on_installed(void *context) {
  struct quorum *quorum = context;
  quorum->follower.needs_sync = true;
  follower_advance(quorum);
}

/* ---- Peers ---- */

struct peer *quorum_peer(struct quorum *quorum, int32_t id) {
  for (size_t i = 0; i < quorum->peer_count; i++)
    if (quorum->peers[i].id == id)
      return &quorum->peers[i];
  return NULL;
}

bool quorum_is_own_cluster(const struct quorum *quorum, const char *cluster_id) {
  const char *own = data_folder_cluster_id(quorum->folder);
  return !cluster_id || !own || text_equal(cluster_id, own);
}

void quorum_send(struct peer *peer, struct client *client, struct exchange exchange,
                 struct call *call) {
  exchange.timeout_ms = peer->quorum->config->quorum_request_timeout_ms;
  exchange.min_version = exchange.api->max_version;
  exchange.context = peer;
  client_send(client, &exchange, call);
}

/* One stray voter must not stop a healthy node, so only a majority's word is fatal. */
static void report_other_cluster(const struct peer *peer) {
  struct quorum *quorum = peer->quorum;
  const char *own = data_folder_cluster_id(quorum->folder);
  int32_t strangers = 0;
  for (size_t i = 0; i < quorum->peer_count; i++)
    strangers += quorum->peers[i].is_of_another_cluster;
  if (strangers >= quorum_majority(quorum))
    env_fatal(quorum->env,
              "the data folder %s belongs to cluster %s, and controller.quorum.voters to another",
              quorum->config->data_directory, own);
  else
    env_warn(quorum->env, "voter %d does not belong to cluster %s", peer->id, own);
}

bool quorum_accepts_response(struct peer *peer, error_code code) {
  bool was_reported = peer->is_of_another_cluster;
  peer->is_of_another_cluster =
      code == ERR_INCONSISTENT_CLUSTER_ID && data_folder_cluster_id(peer->quorum->folder);
  if (peer->is_of_another_cluster && !was_reported)
    report_other_cluster(peer);
  return code == ERR_NONE;
}

static void add_peers(struct quorum *quorum) {
  for (size_t i = 0; i < quorum->config->voter_count; i++) {
    const struct voter_config *voter = &quorum->config->voters[i];
    if (voter->id == quorum->config->node_id)
      continue;
    struct peer *peer = &quorum->peers[quorum->peer_count++];
    *peer = (struct peer){.quorum = quorum, .id = voter->id};
    struct credentials *credentials = quorum->config->controller_credentials;
    peer->control = client_new_as(quorum->env, &voter->address, "quorum-control", credentials);
    peer->fetching = client_new_as(quorum->env, &voter->address, "quorum-fetcher", credentials);
  }
}

/* ---- Assembly ---- */

struct quorum *quorum_new(struct env *env, const struct broker_config *config,
                          struct data_folder *folder, struct error *error) {
  struct quorum *quorum = NEW(struct quorum);
  *quorum = (struct quorum){.env = env, .config = config, .folder = folder, .leader_id = NO_NODE};
  struct store_callbacks callbacks = {on_decided, on_image, on_installed, quorum};
  if (store_open(&quorum->store, env, config, callbacks, error) || election_open(quorum, error)) {
    quorum_free(quorum);
    return NULL;
  }
  join_cluster(quorum);
  add_peers(quorum);
  follower_open(quorum);
  return quorum;
}

void quorum_free(struct quorum *quorum) {
  if (!quorum)
    return;
  follower_close(quorum);
  quorum_leader_close(quorum);
  election_close(quorum);
  env_timer_stop(quorum->env, &quorum->retirement);
  for (size_t i = 0; i < quorum->peer_count; i++) {
    client_free(quorum->peers[i].control);
    client_free(quorum->peers[i].fetching);
  }
  store_close(&quorum->store);
  free(quorum);
}
