#include "broker/wire/record.h"

static error_code open_records(const uint8_t *batch, struct codecs *codecs, struct bytes *records) {
  *records = bytes_skip(batch_bytes(batch), BATCH_HEADER_BYTES);
  if (batch_record_count(batch) < 0)
    return ERR_INVALID_RECORD;
  /* A batch that compaction emptied keeps its codec's number, but has no frame. */
  if (batch_compression(batch) == COMPRESSION_NONE || records->size == 0)
    return ERR_NONE;
  if (!codecs)
    return ERR_UNSUPPORTED_COMPRESSION_TYPE;
  codecs->scratch.size = 0;
  error_code result = codecs_decompress(codecs, batch_compression(batch), *records,
                                        MAX_DECOMPRESSED_BYTES, &codecs->scratch);
  *records = buffer_bytes(&codecs->scratch);
  return result;
}

struct record_reader record_reader_of(const uint8_t *batch, struct codecs *codecs) {
  struct bytes records;
  error_code result = open_records(batch, codecs, &records);
  if (result != ERR_NONE)
    return (struct record_reader){.batch = batch, .error = result};
  return (struct record_reader){
      .batch = batch, .records = reader_of(records), .remaining_count = batch_record_count(batch)};
}

static inline struct bytes read_nullable(struct reader *reader) {
  int64_t size = reader_varint(reader);
  return size < 0 ? (struct bytes){0} : reader_bytes(reader, (size_t)size);
}

static bool read_header(struct reader *reader, struct record_header *header) {
  header->key = read_nullable(reader);
  header->value = read_nullable(reader);
  return !reader->failed && header->key.data;
}

/* Reads the headers, which must fill the rest of the record exactly. */
static inline bool read_headers(struct reader *fields, struct record *record) {
  int64_t count = reader_varint(fields);
  record->header_count = (int32_t)count;
  record->headers = (struct bytes){fields->cursor, fields->remaining};
  struct bytes rest = record->headers;
  for (struct record_header header; count > 0; count--)
    if (!record_next_header(&rest, &header))
      return false;
  return count == 0 && rest.size == 0 && !fields->failed;
}

static inline bool read_record(const uint8_t *batch, struct reader *records,
                               struct record *record) {
  struct reader fields = reader_of(read_nullable(records));
  reader_i8(&fields); /* attributes, of which none is defined */
  int64_t timestamp_delta = reader_varint(&fields);
  int64_t offset_delta = reader_varint(&fields);
  if (offset_delta < 0 || offset_delta > batch_last_offset_delta(batch))
    return false;
  record->offset = batch_base_offset(batch) + offset_delta;
  record->timestamp =
      batch_has_log_append_time(batch)
          ? batch_max_timestamp(batch)
          : (int64_t)((uint64_t)batch_base_timestamp(batch) + (uint64_t)timestamp_delta);
  record->key = read_nullable(&fields);
  record->value = read_nullable(&fields);
  return read_headers(&fields, record);
}

bool record_next(struct record_reader *reader, struct record *record) {
  if (reader->remaining_count == 0) {
    if (reader->records.remaining > 0)
      reader->error = ERR_INVALID_RECORD;
    return false;
  }
  reader->remaining_count--;
  if (read_record(reader->batch, &reader->records, record))
    return true;
  reader->remaining_count = 0;
  reader->error = ERR_INVALID_RECORD;
  return false;
}

bool record_next_header(struct bytes *headers, struct record_header *header) {
  struct reader reader = reader_of(*headers);
  if (!read_header(&reader, header))
    return false;
  *headers = (struct bytes){reader.cursor, reader.remaining};
  return true;
}

static bool same_nullable(struct bytes a, struct bytes b) {
  return a.data && b.data ? bytes_equal(a, b) : a.data == b.data;
}

bool record_equal(const struct record *a, const struct record *b) {
  return a->timestamp == b->timestamp && same_nullable(a->key, b->key) &&
         same_nullable(a->value, b->value) && bytes_equal(a->headers, b->headers);
}
