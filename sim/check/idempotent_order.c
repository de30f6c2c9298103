/* idempotent-order. A batch that its producer gave up on may be missing or late, but not twice. */
#include <inttypes.h>

#include "sim/check/checkers.h"

static bool is_stored(const struct shadow_partition *partition, const struct history_batch *sent) {
  return sent->fate.offset >= 0 && ledger_holds(partition, sent, sent->fate.offset);
}

static bool overtakes_another(const struct history_batch *sent) {
  const struct history_batch *earlier = sent->previous;
  while (earlier && earlier->fate.offset < 0 && earlier->outcome == OUTCOME_FAILED)
    earlier = earlier->previous;
  return earlier && earlier->fate.offset < 0;
}

void idempotent_order_on_commit(struct checks *checks, const struct shadow_partition *partition,
                                struct history_batch *sent, int64_t offset) {
  struct history_stream *stream = sent->stream;
  if (!sent->is_idempotent) {
    stream->last_stored = sent;
    return;
  }
  if (is_stored(partition, sent)) {
    checks_violated(checks, CHECKER_IDEMPOTENT_ORDER,
                    PLACE ": one batch of %s is stored twice, at offsets %" PRId64 " and %" PRId64,
                    PLACE_OF(partition), stream->client->name, sent->fate.offset, offset);
    return;
  }
  /* Each call of a script is a producer of its own. */
  if (sent->outcome == OUTCOME_FAILED || stream->client->role == ROLE_SCRIPT)
    return;
  const struct history_batch *last = stream->last_stored;
  if (last && last->first_record > sent->first_record && is_stored(partition, last))
    checks_violated(checks, CHECKER_IDEMPOTENT_ORDER,
                    PLACE ": the batch of %s at offset %" PRId64
                          " was sent before the one at offset %" PRId64,
                    PLACE_OF(partition), stream->client->name, offset, last->fate.offset);
  else if (overtakes_another(sent))
    checks_violated(checks, CHECKER_IDEMPOTENT_ORDER,
                    PLACE ": the batch of %s at offset %" PRId64
                          " is stored ahead of one that was sent before it",
                    PLACE_OF(partition), stream->client->name, offset);
  stream->last_stored = sent;
}
