/* One partition of a coordinator's topic, for one leader epoch: its load, writes and waits. */
#pragma once

#include "broker/coordinator/coordinator.h"

/* Starts loading a partition that this broker leads. `options` is borrowed. */
struct shard *shard_open(const struct coordinator_options *options, struct partition *partition);

/* Fails all waits, then frees the state and the shard. */
void shard_close(struct shard *shard);

/* For a halted env: it calls no wait. */
void shard_drop(struct shard *shard);

/* Whether the leader epoch in which it was opened still runs. */
bool shard_is_current(const struct shard *shard);

/* Whether its waits go on although its partition has become a follower. Only with a planted bug. */
bool shard_lingers(const struct shard *shard);

/* ERR_NONE if it serves, or what to answer in its place. */
error_code shard_availability(const struct shard *shard);

/* A marker has been appended to its partition. */
void shard_note_marker(struct shard *shard, const struct transaction_marker *marker);
