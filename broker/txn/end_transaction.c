/* EndTxn. It is answered once the decision is committed, and the markers follow. Sync mirrors
 * make it wait for those: see mirror_wait.h. */
#include "broker/txn/handlers.h"
#include "broker/txn/mirror_wait.h"

enum { FIRST_VERSION_WITH_FENCED = 2, FIRST_VERSION_WITH_BUMP = 5 };

static error_code identify(const struct request *request,
                           const struct transaction_log_value *stored, enum end_caller *caller) {
  const struct end_txn_request *asked = request->body;
  bool bumps = request->version >= FIRST_VERSION_WITH_BUMP;
  bool is_before_rotation = bumps && asked->producer_id == stored->previous_producer_id &&
                            asked->producer_epoch == LAST_EPOCH && stored->producer_epoch == 0;
  if (asked->producer_id != stored->producer_id && !is_before_rotation)
    return ERR_INVALID_PRODUCER_ID_MAPPING;
  if (asked->producer_epoch == stored->producer_epoch)
    *caller = bumps ? CALLER_CURRENT : CALLER_OLDER_FLOW;
  else if (is_before_rotation || (bumps && asked->producer_epoch + 1 == stored->producer_epoch))
    *caller = CALLER_RETRYING;
  else
    return ERR_PRODUCER_FENCED;
  /* The epoch that only fences must not reach a producer. */
  bool is_spent = stored->producer_epoch > LAST_EPOCH && stored->next_producer_id == NO_PRODUCER;
  return is_spent ? ERR_PRODUCER_FENCED : ERR_NONE;
}

static error_code end(const struct request *request, struct transaction *transaction) {
  static const error_code ANSWERS[] = {[END_INVALID] = ERR_INVALID_TXN_STATE,
                                       [END_FENCED] = ERR_PRODUCER_FENCED,
                                       [END_BUSY] = ERR_CONCURRENT_TRANSACTIONS,
                                       [END_ALREADY_DONE] = ERR_NONE};
  const struct end_txn_request *asked = request->body;
  enum end_caller caller;
  error_code code = identify(request, &transaction->stored, &caller);
  if (code != ERR_NONE)
    return code;
  if (ENV_PERTURB(transaction->shard->env, "transaction.concurrent-at-end", 10))
    return ERR_CONCURRENT_TRANSACTIONS;
  if (caller == CALLER_CURRENT &&
      env_planted_bug(transaction->shard->env, "late-endtxn-hits-next-txn"))
    caller = CALLER_OLDER_FLOW;
  enum end_verdict verdict =
      transaction_state_judge_end(transaction_state(transaction), caller, asked->committed);
  if (verdict == END_ALREADY_DONE)
    ENV_PROBE(transaction->shard->env, "transaction.end-repeated");
  if (verdict != END_PROCEED)
    return ANSWERS[verdict];
  return transaction_prepare(transaction, asked->committed,
                             caller == CALLER_OLDER_FLOW ? 0 : BUMPING_VERSION);
}

static void set_error(void *response, error_code error) {
  *(struct end_txn_response *)response = (struct end_txn_response){
      .error_code = error, .producer_id = NO_PRODUCER, .producer_epoch = NO_EPOCH};
}

/* What the producer goes on with. */
static void name_producer(const struct transaction_log_value *stored,
                          struct end_txn_response *response) {
  bool rotates = stored->next_producer_id != NO_PRODUCER;
  response->producer_id = rotates ? stored->next_producer_id : stored->producer_id;
  response->producer_epoch = (int16_t)(rotates ? 0 : stored->producer_epoch);
}

void handle_end_txn(void *part, struct request *request) {
  const struct end_txn_request *asked = request->body;
  struct end_txn_response *response = WIRE_NEW(&request->arena, end_txn_response, 1);
  struct transaction_shard *shard = NULL;
  struct transaction *transaction = NULL;
  error_code code = check_may_write(request, asked->transactional_id);
  if (code == ERR_NONE)
    code = transaction_find(part, asked->transactional_id, &shard, &transaction);
  if (code == ERR_NONE)
    code = transaction ? end(request, transaction) : ERR_INVALID_PRODUCER_ID_MAPPING;
  if (code == ERR_NONE)
    name_producer(&transaction->stored, response);
  else
    set_error(response, in_version(code, request, FIRST_VERSION_WITH_FENCED));
  if (code != ERR_NONE || !mirror_wait_holds_answer(transaction, request, response))
    respond_from(shard, request, response, set_error);
}
