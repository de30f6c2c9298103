/* The runtime for state that is kept in an internal compacted topic: groups, transactions and
 * mirror states.
 *
 * A key belongs to one partition of the topic, and that partition's leader is its coordinator. For
 * each partition that it leads, a broker holds a shard: the state that the partition's records add
 * up to. A shard lasts for one leader epoch. Serving a request goes:
 *
 *   coordinator_find_shard(coordinator, key, &shard)    or answer with its error
 *   ... look at shard_state(shard), and build the answer ...
 *   shard_add(shard, key, value); shard_write(shard);   only to change something
 *   shard_respond(...) or shard_await(...)              always
 *
 * A write shows in the state at once, before it is committed. So every answer that depends on the
 * state, a read's too, must wait in the last step. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/net/request.h"
#include "broker/replica/replicas.h"
#include "broker/wire/record.h"

struct coordinator;
struct shard;
struct topic_creator;

struct shard_operations {
  /* Returns empty state. */
  void *(*new_state)(void *context, struct shard *shard);
  /* Applies a record, when loading and inside shard_write(). A null value is a tombstone. Returns
   * false for a malformed record, which makes a load fail. It must not call the shard. */
  bool (*replay)(void *state, const struct record *record);
  /* Optional, both or none. They take the place of `replay` for a transaction's records, and tell
   * of its marker. */
  bool (*replay_pending)(void *state, int64_t producer_id, const struct record *record);
  void (*end_transaction)(void *state, int64_t producer_id, bool commit);
  /* Optional. All records have been replayed, and the shard serves from here on. */
  void (*loaded)(void *state);
  /* The leader epoch ended or the load failed, and all waits have failed before this runs. Or
   * `halted`: the node is being freed, and waits were dropped, as requests must be. */
  void (*free_state)(void *state, bool halted);
};

struct coordinator_options {
  struct env *env;
  struct replicas *replicas;
  const struct image *image;
  struct topic_creator *topic_creator;
  const char *topic; /* borrowed, as all these are */
  /* For creating the topic. */
  int32_t partition_count;
  int32_t replica_count;
  int32_t segment_bytes;
  int32_t min_isr;    /* 0 for the cluster's default */
  int32_t timeout_ms; /* of a wait */
  const struct shard_operations *operations;
  void *context;
};

/* Call it before `replicas` hosts any partition. */
struct coordinator *coordinator_new(const struct coordinator_options *options);

/* Once the env is halted, and before the replicas are freed. Waits are dropped without a call. */
void coordinator_free(struct coordinator *coordinator);

/* ---- Finding ---- */

/* The partition that holds `key`, as Kafka picks it, or -1 while the topic does not exist. */
int32_t coordinator_partition_of(const struct coordinator *coordinator, const char *key);

/* The broker that coordinates `key`, or NO_NODE. If the topic is missing, it asks for its creation,
 * so that a later call can succeed. */
int32_t coordinator_locate(struct coordinator *coordinator, const char *key);

/* Fails with ERR_NOT_COORDINATOR, ERR_COORDINATOR_LOAD_IN_PROGRESS, or
 * ERR_COORDINATOR_NOT_AVAILABLE (no topic, or a failed load). The shard is valid until its state is
 * freed. */
error_code coordinator_find_shard(struct coordinator *coordinator, const char *key,
                                  struct shard **shard);

/* Walks the shards that serve: pass NULL for the first. NULL after the last. */
struct shard *coordinator_next_shard(const struct coordinator *coordinator,
                                     const struct shard *previous);

/* Whether this broker leads a partition that the walk above leaves out. */
bool coordinator_is_loading(const struct coordinator *coordinator);

void *shard_state(const struct shard *shard);

/* Its partition of the topic. */
int32_t shard_index(const struct shard *shard);

/* The leader epoch in which it serves. */
int32_t shard_epoch(const struct shard *shard);

/* Where its partition's log ends. */
int64_t shard_end_offset(const struct shard *shard);

/* ---- Writing ---- */

/* Copies a record into the next write. A null value is a tombstone. */
void shard_add(struct shard *shard, struct bytes key, struct bytes value);

/* Appends the added records as one batch, so all or none, and replays them. Fails, having changed
 * nothing, with ERR_NOT_COORDINATOR, ERR_COORDINATOR_NOT_AVAILABLE or ERR_MESSAGE_TOO_LARGE. */
error_code shard_write(struct shard *shard);

/* The same inside a producer's transaction, which must have been verified to hold the partition. It
 * can also fail with ERR_INVALID_PRODUCER_EPOCH. */
error_code shard_write_in_transaction(struct shard *shard, int64_t producer_id,
                                      int16_t producer_epoch);

/* ---- Waiting ---- */

/* Calls `done` once all that the state holds at this moment is committed. Otherwise the result is
 * ERR_NOT_COORDINATOR, or ERR_COORDINATOR_NOT_AVAILABLE after the timeout; the writes may then
 * still commit. Waits end in order, once each, and never inside this call. They cannot be
 * cancelled. */
void shard_await(struct shard *shard, void (*done)(void *context, error_code result),
                 void *context);

/* Waits as above, then responds. If the wait fails, `set_error` rewrites the response first. The
 * response must lie in the request's arena, and borrow nothing from the state. */
void shard_respond(struct shard *shard, struct request *request, void *response,
                   void (*set_error)(void *response, error_code error));
