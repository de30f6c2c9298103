/* The note in a salvage folder, and what it says of the batches beside it. The folder's segments
 * may hold more than was salvaged. */
#pragma once

#include "broker/base/memory.h"
#include "broker/wire/batch.h"
#include "broker/wire/messages/salvage.h"

#define SALVAGE_DIRECTORY "salvage"
#define SALVAGE_NOTE_NAME "note"

/* The numbers are on disks and on the wire. */
enum salvage_standing {
  SALVAGE_PLAIN,
  SALVAGE_COMMITTED,
  SALVAGE_ABORTED,
  SALVAGE_OPEN,
  SALVAGE_LEFT_OUT,
};

/* "committed", "aborted" or "open"; NULL for any other number. */
const char *salvage_standing_name(int standing);

struct salvage_transaction {
  int64_t producer_id;
  int64_t first_offset;
  int64_t last_offset;
  enum salvage_standing standing;
};

typedef VECTOR(struct salvage_transaction) salvage_transactions;

/* Sorts them, and replaces what `encoded` holds with a note's `transactions`. */
void salvage_transactions_encode(salvage_transactions *transactions, struct buffer *encoded);

/* That of the transaction in the note which spans the offset, or SALVAGE_LEFT_OUT. */
enum salvage_standing salvage_note_lookup(const struct salvage_note *note, int64_t producer_id,
                                          int64_t offset);

/* From the batch's header. */
enum salvage_standing salvage_standing_of(const struct salvage_note *note, const uint8_t *batch);

/* Adds the batch's records to the counts, unless it is left out. */
enum salvage_standing salvage_count(const struct salvage_note *note, const uint8_t *batch,
                                    struct salvage_counts *counts);

void salvage_note_encode(const struct salvage_note *note, struct buffer *contents);

/* NULL if it is damaged. The note borrows from `contents`. */
struct salvage_note *salvage_note_decode(struct bytes contents, struct arena *arena);

/* The folder's path, on the heap. The topic's name must be a valid one. */
char *salvage_path(const char *data_directory, const struct salvage_key *key);
