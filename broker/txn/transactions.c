#include "broker/txn/transactions.h"

#include "broker/replica/peers.h"
#include "broker/txn/handlers.h"
#include "broker/wire/messages/cluster.h"

enum { COMMIT_TIMEOUT_MS = 5000 };

struct transactions *transactions_new(const struct transactions_options *options) {
  const struct broker_config *config = options->config;
  struct transactions *transactions = NEW(struct transactions);
  transactions->options = *options;
  transactions->peers = peers_of(options->replicas, "transaction-marker-sender");
  transactions->mirror_peers = peers_of(options->replicas, "transaction-mirror-waiter");
  transactions->coordinator = coordinator_new(&(struct coordinator_options){
      .env = options->env,
      .replicas = options->replicas,
      .image = options->image,
      .topic_creator = options->topic_creator,
      .topic = TRANSACTION_STATE_TOPIC,
      .partition_count = config->transaction_topic_partitions,
      .replica_count = config->transaction_topic_replicas,
      .segment_bytes = config->transaction_topic_segment_bytes,
      .min_isr = min_i32(config->transaction_topic_min_isr, config->transaction_topic_replicas),
      .timeout_ms = COMMIT_TIMEOUT_MS,
      .operations = &transaction_shard_operations,
      .context = transactions});
  return transactions;
}

void transactions_free(struct transactions *transactions) {
  if (!transactions)
    return;
  coordinator_free(transactions->coordinator);
  endpoints_free(&transactions->peers);
  endpoints_free(&transactions->mirror_peers);
  free(transactions);
}

struct coordinator *transactions_coordinator(const struct transactions *transactions) {
  return transactions->coordinator;
}

const struct route transaction_routes[] = {
    {&init_producer_id_api, handle_init_producer_id, HANDLER_AUTHORIZES},
    {&add_partitions_to_txn_api, handle_add_partitions_to_txn, HANDLER_AUTHORIZES},
    {&add_offsets_to_txn_api, handle_add_offsets_to_txn, HANDLER_AUTHORIZES},
    {&end_txn_api, handle_end_txn, HANDLER_AUTHORIZES},
    {&describe_transactions_api, handle_describe_transactions, HANDLER_AUTHORIZES},
    {&list_transactions_api, handle_list_transactions, HANDLER_AUTHORIZES},
    {0},
};
