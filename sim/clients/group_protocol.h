/* Between membership.c, which does what all group protocols share, and the protocols. */
#pragma once

#include "sim/clients/commits.h"
#include "sim/clients/holdings.h"
#include "sim/clients/membership.h"

struct group_protocol {
  void *(*create)(struct membership *membership);
  void (*free)(void *state);
  /* `call` is free, and nothing is being revoked. Returns whether it has taken the call, or wants
   * nothing else to be sent. */
  bool (*step)(void *state);
  /* At each heartbeat interval, unless one is under way. It need not send one. */
  void (*send_heartbeat)(void *state);
  void (*on_metadata)(void *state);
  /* The coordinator asks the member to join again. */
  void (*on_rebalance)(void *state);
  /* The connection to the coordinator was dropped, with its calls. */
  void (*on_disconnected)(void *state);
  /* The partitions are gone, for this error of the coordinator's or for none. */
  void (*on_lost)(void *state, error_code error);
  /* Sends the request to leave, or returns false if none is needed. */
  bool (*leave)(void *state, reply_callback on_reply);
};

extern const struct group_protocol classic_protocol;
extern const struct group_protocol modern_protocol;

/* One request at a time goes to the coordinator, besides heartbeats. */
struct membership {
  struct consumer consumer;
  struct membership_spec spec;
  const struct group_protocol *protocol;
  void *protocol_state;
  struct client *coordinator; /* a connection of its own; NULL until it is found */
  struct answer_origin origin;
  struct call call;
  struct call heartbeat;
  int32_t heartbeat_interval_ms;
  int32_t failure_count; /* in a row */
  struct env_timer step_timer;
  struct env_timer heartbeat_timer;
  struct env_timer commit_timer;
  struct env_timer revoke_timer;
  struct env_timer close_timer;
  enum { KEEPING, DRAINING, COMMITTING_LAST } revocation;
  bool is_commit_due;
  bool is_committing;
  bool asked_positions_last;
  bool is_closing;
  bool has_left;
};

/* Both send to the coordinator, with the membership as their context. */
void membership_ask(struct membership *membership, struct exchange exchange);
void membership_beat(struct membership *membership, struct exchange exchange);

void membership_step_soon(struct membership *membership);
void membership_beat_soon(struct membership *membership);

/* Begins to give up the partitions that are not among `kept`. False if there are none. */
bool membership_revoke(struct membership *membership, struct partition_names kept);

/* Does what an error of any request to the coordinator calls for, and steps after a backoff. */
void membership_handle_error(struct membership *membership, error_code error);
