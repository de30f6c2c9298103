/* The inside of the quorum: pull-based Raft as in KIP-595, with pre-vote (KIP-996).
 *
 *   quorum.c     assembly, watchers, and what all roles share
 *   election.c   roles, epochs and votes
 *   leader.c     serving fetches, committing, check-quorum
 *   follower.c   fetching the log and snapshots
 *   retirement.c giving way before a shutdown */
#pragma once

#include "broker/quorum/data_folder.h"
#include "broker/quorum/leadership.h"
#include "broker/quorum/store.h"

/* An observer is only ever unattached or a follower. */
enum role {
  ROLE_UNATTACHED, /* it knows no leader */
  ROLE_FOLLOWER,
  ROLE_PROSPECTIVE, /* it asks whether it could win, and has not raised the epoch */
  ROLE_CANDIDATE,
  ROLE_LEADER,
};

/* A voter other than this node. */
struct peer {
  struct quorum *quorum;
  int32_t id;
  struct client *control; /* votes and announcements, which must not wait behind a long poll */
  struct client *fetching;
  struct call control_call;
  bool is_of_another_cluster;
};

/* What survives a restart. */
struct ballot {
  int32_t epoch;
  int32_t voted_for; /* or NO_NODE */
};

struct election_state {
  struct ballot ballot;
  struct ballot durable;
  struct ballot being_written;
  struct env_timer write_timer;
  struct small_file_job writing;
  VECTOR(struct request *) votes_to_answer; /* once the ballot is durable */
  struct node_list granted;
  struct node_list refused;
  struct env_timer timer;
  bool hears_leader; /* a fetch has succeeded since it began to follow */
};

/* A voter or observer that has fetched in this epoch. */
struct replica_progress {
  int32_t id;
  bool has_caught_up;
  int64_t synced_offset; /* below it, its log is durable and agrees with ours */
  int64_t told_commit_offset;
  int64_t fetched_at_ms;
  int64_t caught_up_at_ms;
  UT_hash_handle hh;
};

struct leader_state {
  int64_t epoch_start_offset;
  int64_t decided_from;
  int64_t synced_offset;
  struct log_job sync;
  struct replica_progress *replicas;
  struct waiting_fetch *waiting;
  struct node_list heard; /* voters that have fetched since the last check */
  struct env_timer check_timer;
  struct env_timer announce_timer;
};

struct follower_state {
  struct peer *target;
  struct call call;
  struct env_timer backoff;
  int32_t failures;
  struct log_job sync;
  bool needs_sync;
  struct log_position downloading; /* {0, 0} unless a snapshot is being fetched */
  struct buffer download;
};

struct quorum {
  struct env *env;
  const struct broker_config *config;
  struct data_folder *folder;
  struct store store;
  struct peer peers[MAX_VOTERS];
  size_t peer_count;

  enum role role;
  int32_t leader_id; /* of this epoch, or NO_NODE; a prospective node remembers it */
  struct election_state election;
  struct leader_state leader;
  struct follower_state follower;
  struct env_timer retirement; /* calls back whoever asked it to retire */
  bool has_caught_up;

  struct quorum_watcher *watchers;
  struct quorum_watcher *next_watcher; /* while they are being called */
};

/* ---- quorum.c ---- */

/* NULL for this node, and for one that is no voter. */
struct peer *quorum_peer(struct quorum *quorum, int32_t id);

static inline int32_t quorum_majority(const struct quorum *quorum) {
  return (int32_t)quorum->config->voter_count / 2 + 1;
}

/* A node that does not know its cluster yet is taken for a member. */
bool quorum_is_own_cluster(const struct quorum *quorum, const char *cluster_id);

/* Sends a request to a voter under the quorum's timeout. */
void quorum_send(struct peer *peer, struct client *client, struct exchange exchange,
                 struct call *call);

/* Judges the error code at the top of a voter's response, and returns whether there is none. */
bool quorum_accepts_response(struct peer *peer, error_code code);

void quorum_announce_leader(struct quorum *quorum);

/* The one partition of a quorum's message, or NULL if it has another shape. */
#define ONLY_PARTITION(message, topics)                                                            \
  ((message)->topics##_count == 1 && (message)->topics[0].partitions_count == 1                    \
       ? (message)->topics[0].partitions                                                           \
       : NULL)

/* ---- election.c ---- */

error_code election_open(struct quorum *quorum, struct error *error);
void election_close(struct quorum *quorum);

static inline bool election_is_durable(const struct election_state *election) {
  return election->durable.epoch == election->ballot.epoch &&
         election->durable.voted_for == election->ballot.voted_for;
}

/* Takes in the epoch and leader that another node knows, and returns whether they were news. */
bool election_learn(struct quorum *quorum, int32_t epoch, int32_t leader_id);
void election_note_leader_alive(struct quorum *quorum);
void election_resign(struct quorum *quorum);

void quorum_handle_vote(void *part, struct request *request);
void quorum_handle_begin_epoch(void *part, struct request *request);

/* ---- leader.c ---- */

/* NULL unless it has fetched in this epoch. */
struct replica_progress *quorum_find_replica(const struct quorum *quorum, int32_t id);

void quorum_leader_begin(struct quorum *quorum);

/* Answers the fetches that wait, so the role must have changed by then. */
void quorum_leader_end(struct quorum *quorum);
void quorum_leader_close(struct quorum *quorum);

void quorum_handle_fetch(void *part, struct request *request);
void quorum_handle_fetch_snapshot(void *part, struct request *request);

/* ---- retirement.c ---- */

void retirement_note_leader(struct quorum *quorum);
void quorum_handle_end_epoch(void *part, struct request *request);

/* ---- follower.c ---- */

void follower_open(struct quorum *quorum);
void follower_close(struct quorum *quorum);

/* Drops what was under way, and turns to the leader if one is known. */
void follower_reset(struct quorum *quorum);

/* Takes the next step, if the role has one and nothing is being waited for. */
void follower_advance(struct quorum *quorum);
