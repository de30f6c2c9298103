#include "sim/clients/aborted_list.h"

#include "broker/base/memory.h"
#include "broker/wire/batch_control.h"

struct aborted_list aborted_list_of(const struct fetch_response_partition *answer,
                                    bool is_read_committed) {
  struct aborted_list aborted = {0};
  if (is_read_committed && answer->aborted_transactions_count > 0) {
    aborted.count = answer->aborted_transactions_count;
    aborted.items = memory_duplicate(answer->aborted_transactions,
                                     (size_t)aborted.count * sizeof *aborted.items);
  }
  return aborted;
}

void aborted_list_free(struct aborted_list *aborted) {
  free(aborted->items);
}

/* The place of the earliest that the batch's producer had begun by then, or -1. */
static int32_t find_aborted(const struct aborted_list *aborted, const uint8_t *batch) {
  int32_t found = -1;
  for (int32_t i = 0; batch_is_transactional(batch) && i < aborted->count; i++) {
    const struct fetch_response_aborted_transaction *each = &aborted->items[i];
    if (each->producer_id == batch_producer_id(batch) &&
        each->first_offset <= batch_last_offset(batch) &&
        (found < 0 || each->first_offset < aborted->items[found].first_offset))
      found = i;
  }
  return found;
}

/* An abort marker ends all that its producer had begun, since compaction may have removed earlier
 * markers. */
static void pass_marker(struct aborted_list *aborted, const uint8_t *batch) {
  if (aborted->count == 0 || batch_control_type(batch, NULL) != CONTROL_ABORT)
    return;
  for (int32_t place; (place = find_aborted(aborted, batch)) >= 0;)
    aborted->items[place] = aborted->items[--aborted->count];
}

bool aborted_list_hides(struct aborted_list *aborted, const uint8_t *batch) {
  pass_marker(aborted, batch);
  return !batch_is_control(batch) && find_aborted(aborted, batch) >= 0;
}
