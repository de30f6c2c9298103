/* What clients did in transactions, told as the rest of the history is. */
#pragma once

#include "sim/clients/history.h"

/* In the older flow an epoch lasts for many transactions. Version 2 is KIP-890's. */
enum transaction_flow { FLOW_BY_FEATURE, FLOW_OLDER, FLOW_VERSION_2 };

enum transaction_request { REQUEST_ABORT, REQUEST_COMMIT, REQUEST_OFFSETS, REQUEST_KIND_COUNT };

struct history_transaction;

struct history_transaction_spec {
  const char *id;
  enum transaction_flow flow;
  int64_t producer_id;
  int16_t producer_epoch;
  int32_t timeout_ms;
};

struct history_transaction *history_transaction_begun(struct history_client *client,
                                                      const struct history_transaction_spec *spec);

/* Right after history_batch_sent(). */
void history_transaction_wrote(struct history_transaction *transaction,
                               struct history_batch *batch);

/* The transaction holds the output for these records, which are given as to history_processed().
 * They count as processed once it commits. */
void history_transaction_consumed(struct history_transaction *transaction,
                                  const struct history_client *group, struct history_batch *batch,
                                  int64_t base_offset, int64_t from_offset, int64_t to_offset);

/* Before TxnOffsetCommit first goes out. */
void history_transaction_offset_sent(struct history_transaction *transaction,
                                     const struct history_offset *commit);

/* Before EndTxn first goes out, and once it is answered without an error. */
void history_transaction_end_sent(struct history_transaction *transaction, bool commit);
void history_transaction_end_acked(struct history_transaction *transaction, bool commit);

/* This many copies of a request got no answer, so they may yet be served. */
void history_transaction_unanswered(struct history_transaction *transaction,
                                    enum transaction_request request, int32_t count);
