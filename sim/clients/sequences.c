#include "sim/clients/sequences.h"

/* A broker recognises a repeat of only this many of a producer's latest batches. */
enum { REMEMBERED_BATCHES = 5 };

static bool is_same(struct producer_identity a, struct producer_identity b) {
  return a.id == b.id && a.epoch == b.epoch;
}

static bool has_batch_in_flight(const struct outgoing_partition *partition) {
  for (const struct outgoing_batch *batch = partition->batches; batch && batch->bytes;
       batch = batch->next)
    if (batch->flight)
      return true;
  return false;
}

static bool start_from_zero(struct producer_identity *current,
                            struct outgoing_partition *partition) {
  if (is_same(*current, partition->identity)) {
    if (current->epoch == INT16_MAX)
      current->id = NO_PRODUCER_ID;
    else
      current->epoch++;
  }
  if (current->id == NO_PRODUCER_ID)
    return false;
  for (struct outgoing_batch *batch = partition->batches; batch && batch->bytes;
       batch = batch->next)
    batch->has_sequence = false;
  partition->identity = *current;
  partition->next_sequence = 0;
  partition->is_established = false;
  partition->has_gap = false;
  partition->must_renumber = false;
  return true;
}

bool sequences_admit(struct producer_identity *current, struct outgoing_partition *partition,
                     const struct outgoing_batch *batch) {
  if (partition->must_renumber)
    return current->id != NO_PRODUCER_ID && !has_batch_in_flight(partition) &&
           start_from_zero(current, partition);
  if (batch->has_sequence)
    return true;
  if (current->id == NO_PRODUCER_ID)
    return false;
  if (partition->has_gap || !is_same(*current, partition->identity))
    return batch == partition->batches && start_from_zero(current, partition);
  /* A broker takes any sequence from a producer that it does not know, so a second batch could
   * overtake a first that was refused. The Java client runs that risk, and this one waits. */
  int64_t window = partition->is_established ? REMEMBERED_BATCHES : 1;
  return batch->ordinal - partition->batches->ordinal < window;
}

int32_t sequences_take(struct outgoing_partition *partition, struct outgoing_batch *batch) {
  int32_t sequence = partition->next_sequence;
  partition->next_sequence = sequence_add(sequence, batch->builder.record_count);
  batch->has_sequence = true;
  return sequence;
}

void sequences_note_stored(struct outgoing_partition *partition) {
  partition->is_established = true;
}

void sequences_note_failed(struct outgoing_partition *partition,
                           const struct outgoing_batch *batch) {
  if (batch->has_sequence)
    partition->has_gap = true;
}

bool sequences_note_refused(struct outgoing_partition *partition,
                            const struct outgoing_batch *batch, error_code error) {
  partition->is_established = false; /* whatever went wrong may have cost the broker our state */
  if (error != ERR_OUT_OF_ORDER_SEQUENCE_NUMBER && error != ERR_UNKNOWN_PRODUCER_ID)
    return false;
  /* Behind an older batch, the cause may only be that the older one has yet to be stored. */
  if (batch->was_sent_first)
    partition->must_renumber = true;
  return true;
}
