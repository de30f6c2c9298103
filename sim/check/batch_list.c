#include "sim/check/batch_list.h"

#include "broker/wire/batch.h"
#include "sim/clients/history_facts.h"

static uint32_t header_hash(const uint8_t *batch) {
  const uint64_t odd = 0x9E3779B97F4A7C15;
  uint64_t hash = (uint64_t)load_i64(batch + BATCH_AT_CRC) * odd;
  hash = (hash ^ (uint32_t)batch_last_offset_delta(batch)) * odd;
  hash = (hash ^ (uint64_t)batch_max_timestamp(batch)) * odd;
  return (uint32_t)(hash >> 32);
}

struct stored_batch stored_batch_of(const uint8_t *batch, size_t position) {
  return (struct stored_batch){
      .base_offset = batch_base_offset(batch),
      .fingerprint = history_fingerprint(batch),
      .header_hash = header_hash(batch),
      .epoch = batch_leader_epoch(batch),
      .offset_count = (uint32_t)batch_last_offset_delta(batch) + 1,
      .position = (uint32_t)position,
  };
}

size_t batch_list_find(const struct batch_list *list, int64_t offset) {
  enum { NEAR_END_BATCHES = 8 };
  size_t high = list->count;
  for (size_t stop = high > NEAR_END_BATCHES ? high - NEAR_END_BATCHES : 0; high > stop; high--)
    if (stored_end(&list->items[high - 1]) <= offset)
      return high;
  size_t low = 0;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (stored_end(&list->items[middle]) > offset)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

const struct stored_batch *batch_list_at(const struct batch_list *list, int64_t offset) {
  size_t index = batch_list_find(list, offset);
  bool holds = index < list->count && list->items[index].base_offset <= offset;
  return holds ? &list->items[index] : NULL;
}

const struct stored_batch *batch_list_match(const struct batch_list *list,
                                            const struct stored_batch *batch) {
  const struct stored_batch *found = batch_list_at(list, batch->base_offset);
  return found && stored_equal(found, batch) ? found : NULL;
}

int64_t batch_list_shared_end(const struct batch_list *one, const struct batch_list *other,
                              int64_t offset) {
  size_t i = batch_list_find(one, offset);
  size_t j = batch_list_find(other, offset);
  for (; i < one->count && j < other->count; i++, j++) {
    if (!stored_equal(&one->items[i], &other->items[j]))
      break;
    offset = stored_end(&one->items[i]);
  }
  return offset;
}
