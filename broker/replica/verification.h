/* Asks a transaction's coordinator whether partitions that this broker leads are part of it, before
 * its records are appended there (KIP-890). Otherwise a late write could open a transaction that no
 * marker will ever end. */
#pragma once

#include "broker/net/client.h"
#include "broker/replica/replicas.h"

struct verifier;

struct verified_partition {
  const char *topic;
  int32_t index;
  int32_t base_sequence; /* of the batch, or -1 */
  /* With ERR_NONE the batch may be appended, but only before control returns to the event loop. */
  error_code result;
  /* The rest belongs to the verification: how the partition stood when the question was sent. */
  bool is_asked;
  int32_t leader_epoch;
  int64_t end_offset;
  int64_t held_since_offset;
};

/* In a request's arena, with all that it points to. It cannot be cancelled. */
struct verification {
  const char *transactional_id;
  int64_t producer_id;
  int16_t producer_epoch;
  bool adds_partitions; /* transaction version 2: the producer has not added them itself */
  bool knows_abortable; /* the client understands ERR_TRANSACTION_ABORTABLE */
  struct verified_partition *partitions;
  int32_t partition_count;
  void (*done)(void *context);
  void *context;
  /* The rest starts zeroed. */
  struct replicas *replicas;
  struct env_timer retry_timer;
  int64_t retry_until_ms;
};

/* Sets each partition's result and calls `done`, perhaps inside this call. */
void verification_begin(struct replicas *replicas, struct verification *verification);

/* Whether a result only means that the coordinator could not be asked, or was busy. */
bool verification_is_inconclusive(error_code result);

/* NULL is ignored. */
void verifier_free(struct verifier *verifier);
