#include "broker/log/salvage_note.h"

#include "broker/base/text.h"
#include "broker/wire/crc32c.h"

/* A rebuilt log can have millions of aborted transactions, so they are searched where they lie:
 * entries of one size, by producer and first offset. A transaction that is not listed committed. */
enum { AT_PRODUCER = 0, AT_FIRST = 8, AT_LAST = 16, AT_STANDING = 24, ENTRY_BYTES = 25 };

enum { CRC_BYTES = 4 };

/* Leaves room for the rest of a folder's name, which is unique without the topic's. */
enum { MAX_NAME_BYTES = 200 };

const char *salvage_standing_name(int standing) {
  static const char *const NAMES[] = {
      [SALVAGE_COMMITTED] = "committed", [SALVAGE_ABORTED] = "aborted", [SALVAGE_OPEN] = "open"};
  return standing >= 0 && (size_t)standing < COUNT_OF(NAMES) ? NAMES[standing] : NULL;
}

static int compare_transactions(const void *one, const void *other) {
  const struct salvage_transaction *a = one;
  const struct salvage_transaction *b = other;
  if (a->producer_id != b->producer_id)
    return a->producer_id < b->producer_id ? -1 : 1;
  return (a->first_offset > b->first_offset) - (a->first_offset < b->first_offset);
}

void salvage_transactions_encode(salvage_transactions *transactions, struct buffer *encoded) {
  if (transactions->count > 1)
    qsort(transactions->items, transactions->count, sizeof *transactions->items,
          compare_transactions);
  encoded->size = 0;
  for (size_t i = 0; i < transactions->count; i++) {
    const struct salvage_transaction *transaction = &transactions->items[i];
    buffer_put_i64(encoded, transaction->producer_id);
    buffer_put_i64(encoded, transaction->first_offset);
    buffer_put_i64(encoded, transaction->last_offset);
    buffer_put_i8(encoded, (int8_t)transaction->standing);
  }
}

enum salvage_standing salvage_note_lookup(const struct salvage_note *note, int64_t producer_id,
                                          int64_t offset) {
  const uint8_t *found = NULL;
  for (size_t low = 0, high = note->transactions.size / ENTRY_BYTES; low < high;) {
    size_t middle = low + (high - low) / 2;
    const uint8_t *entry = note->transactions.data + middle * ENTRY_BYTES;
    int64_t id = load_i64(entry + AT_PRODUCER);
    if (id < producer_id || (id == producer_id && load_i64(entry + AT_FIRST) <= offset)) {
      found = entry;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (!found || load_i64(found + AT_PRODUCER) != producer_id || load_i64(found + AT_LAST) < offset)
    return SALVAGE_LEFT_OUT;
  return (enum salvage_standing)found[AT_STANDING];
}

static bool is_below_cut(const struct salvage_note *note, const uint8_t *batch) {
  return batch_last_offset(batch) < note->copy.first_offset;
}

enum salvage_standing salvage_standing_of(const struct salvage_note *note, const uint8_t *batch) {
  if (batch_is_control(batch) || batch_record_count(batch) <= 0 ||
      batch_last_offset(batch) < note->start_offset ||
      batch_base_offset(batch) >= note->copy.end_offset)
    return SALVAGE_LEFT_OUT;
  if (!batch_is_transactional(batch))
    return is_below_cut(note, batch) ? SALVAGE_LEFT_OUT : SALVAGE_PLAIN;
  enum salvage_standing listed =
      salvage_note_lookup(note, batch_producer_id(batch), batch_last_offset(batch));
  if (is_below_cut(note, batch))
    return listed == SALVAGE_ABORTED ? SALVAGE_LEFT_OUT : listed;
  return listed == SALVAGE_LEFT_OUT ? SALVAGE_COMMITTED : listed;
}

enum salvage_standing salvage_count(const struct salvage_note *note, const uint8_t *batch,
                                    struct salvage_counts *counts) {
  enum salvage_standing standing = salvage_standing_of(note, batch);
  int32_t count = standing == SALVAGE_LEFT_OUT ? 0 : batch_record_count(batch);
  if (is_below_cut(note, batch))
    counts->reopened_records += count;
  else if (standing == SALVAGE_ABORTED)
    counts->aborted_records += count;
  else if (standing == SALVAGE_OPEN)
    counts->open_records += count;
  else
    counts->records += count;
  return standing;
}

void salvage_note_encode(const struct salvage_note *note, struct buffer *contents) {
  wire_encode(&salvage_note_type, 0, note, contents);
  buffer_put_i32(contents, (int32_t)crc32c(buffer_bytes(contents)));
}

struct salvage_note *salvage_note_decode(struct bytes contents, struct arena *arena) {
  if (contents.size < CRC_BYTES)
    return NULL;
  contents.size -= CRC_BYTES;
  if ((uint32_t)load_i32(contents.data + contents.size) != crc32c(contents))
    return NULL;
  return wire_decode(&salvage_note_type, 0, contents, arena);
}

char *salvage_path(const char *data_directory, const struct salvage_key *key) {
  return text_format("%s/" SALVAGE_DIRECTORY "/%.*s-%d.%d.%s", data_directory, MAX_NAME_BYTES,
                     key->topic_name, key->partition_index, key->cut_epoch,
                     uuid_format(key->topic_id).text);
}
