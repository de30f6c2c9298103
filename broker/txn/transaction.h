/* What a transaction coordinator holds in memory: for each transactional id, its last record. */
#pragma once

#include "broker/net/endpoints.h"
#include "broker/txn/states.h"
#include "broker/txn/transactions.h"
#include "broker/wire/messages/transactions.h"

enum { NO_PRODUCER = -1, NO_EPOCH = -1 };

/* A producer is never given INT16_MAX, which is kept for fencing it. */
enum { LAST_EPOCH = INT16_MAX - 1 };

/* From this transaction version on, each end of a transaction raises the producer's epoch. */
enum { BUMPING_VERSION = 2 };

struct transactions {
  struct transactions_options options;
  struct coordinator *coordinator;
  struct endpoints peers;
  struct endpoints mirror_peers; /* see mirror_wait.h */
};

struct transaction_shard {
  struct transactions *service;
  struct env *env;
  struct shard *shard;
  struct transaction *transactions;
};

struct transaction {
  struct transaction_shard *shard;
  char *id;
  struct transaction_log_value stored;
  struct arena memory; /* of its partitions */
  /* The timeout of an ongoing transaction, or the expiry of an idle id. */
  struct env_timer timer;
  struct marker_delivery *delivery; /* only in a Prepare state */
  struct mirror_wait *mirror_wait;  /* only in PrepareCommit, with sync mirrors */
  UT_hash_handle hh;
};

static inline enum transaction_state transaction_state(const struct transaction *transaction) {
  return (enum transaction_state)transaction->stored.status;
}

/* ---- transaction.c ---- */

extern const struct shard_operations transaction_shard_operations;

/* Fails as coordinator_find_shard() does, or with ERR_INVALID_REQUEST for an empty id. `*found` is
 * NULL for an id that the shard does not know. */
error_code transaction_find(struct transactions *service, const char *id,
                            struct transaction_shard **shard, struct transaction **found);

/* Writes an id's next record, and sets in motion what its state calls for. All that pointed into
 * the previous record is void afterwards. Fails as shard_write() does. */
error_code transaction_store(struct transaction_shard *shard, const char *id,
                             struct transaction_log_value next, const char *reason);

/* Decides the outcome, after which the markers go out. */
error_code transaction_prepare(struct transaction *transaction, bool commit, int16_t version);

/* Aborts an ongoing transaction under a new epoch, which shuts its producer out. */
error_code transaction_fence(struct transaction *transaction, const char *reason);

/* Once every partition has its marker. */
error_code transaction_complete(struct transaction *transaction);

/* ---- marker_delivery.c ---- */

/* Gets the decision's markers into all its partitions, and then completes the transaction. */
void marker_delivery_begin(struct transaction *transaction);

/* Only when the transaction is complete or its shard ends. NULL is ignored. */
void marker_delivery_free(struct marker_delivery *delivery);
