/* The records inside a batch. */
#pragma once

#include "broker/base/reader.h"
#include "broker/wire/batch.h"

/* What one batch may decompress to. */
enum { MAX_DECOMPRESSED_BYTES = 128 << 20 };

struct record {
  int64_t offset;
  int64_t timestamp;
  struct bytes key; /* key and value may be null */
  struct bytes value;
  int32_t header_count;
  struct bytes headers; /* still encoded: see record_next_header() */
};

struct record_header {
  struct bytes key;
  struct bytes value; /* may be null */
};

struct record_reader {
  const uint8_t *batch;
  struct reader records;
  int32_t remaining_count;
  error_code error; /* why the records ended, if not because all were read */
};

/* Starts on a whole batch, whose CRC it does not check:
 *
 *   struct record_reader reader = record_reader_of(batch, codecs);
 *   for (struct record record; record_next(&reader, &record);) ...
 *   if (reader.error != ERR_NONE) ...
 *
 * Records borrow from the batch or, if it is compressed, from `codecs` until it serves another
 * reader or validation. Without `codecs` a compressed batch is an error. */
struct record_reader record_reader_of(const uint8_t *batch, struct codecs *codecs);
bool record_next(struct record_reader *reader, struct record *record);

/* In all but their offsets. */
bool record_equal(const struct record *a, const struct record *b);

/* Takes the first header off a copy of a record's `headers`. */
bool record_next_header(struct bytes *headers, struct record_header *header);
