#include "broker/wire/old_format.h"

#define XXH_INLINE_ALL
#include <inttypes.h>
#include <xxhash.h>
#include <zlib.h>

struct old_message {
  int64_t offset;
  int64_t timestamp;
  struct bytes key;
  struct bytes value;
  int8_t magic;
  int8_t attributes;
};

void upgrader_free(struct upgrader *upgrader) {
  batch_builder_free(&upgrader->builder);
  codecs_free(&upgrader->codecs);
  buffer_free(&upgrader->inner);
  buffer_free(&upgrader->frame);
}

static enum compression compression_of(const struct old_message *message) {
  return (enum compression)(message->attributes & BATCH_COMPRESSION_MASK);
}

static bool has_log_append_time(const struct old_message *message) {
  return message->magic == 1 && (message->attributes & BATCH_LOG_APPEND_TIME);
}

static struct bytes read_sized(struct reader *reader) {
  int32_t size = reader_i32(reader);
  return size < 0 ? (struct bytes){0} : reader_bytes(reader, (size_t)size);
}

/* Its checksum is a CRC-32, not a CRC-32C, of all from the magic byte on. */
static bool read_message(struct reader *set, struct old_message *message) {
  message->offset = reader_i64(set);
  struct reader fields = reader_of(read_sized(set));
  uint32_t crc = (uint32_t)reader_i32(&fields);
  if (fields.failed || crc != crc32_z(0, fields.cursor, fields.remaining))
    return false;
  message->magic = reader_i8(&fields);
  message->attributes = reader_i8(&fields);
  message->timestamp = message->magic == 1 ? reader_i64(&fields) : NO_TIMESTAMP;
  message->key = read_sized(&fields);
  message->value = read_sized(&fields);
  return !fields.failed && fields.remaining == 0 && (message->magic == 0 || message->magic == 1) &&
         message->offset >= 0 && message->offset < INT64_MAX / 4;
}

/* Writers of format 0 took the frame's magic number into its header checksum (KIP-57). */
static struct bytes repair_lz4_header(struct upgrader *upgrader, struct bytes frame) {
  enum { AT_FLAGS = 4, HAS_CONTENT_SIZE = 0x08, LONGEST_HEADER_BYTES = 15 };
  if (frame.size < LONGEST_HEADER_BYTES)
    return frame;
  size_t descriptor_bytes = frame.data[AT_FLAGS] & HAS_CONTENT_SIZE ? 10 : 2;
  upgrader->frame.size = 0;
  buffer_put(&upgrader->frame, frame.data, frame.size);
  upgrader->frame.data[AT_FLAGS + descriptor_bytes] =
      (uint8_t)(XXH32(frame.data + AT_FLAGS, descriptor_bytes, 0) >> 8);
  return buffer_bytes(&upgrader->frame);
}

static bool unwrap(struct upgrader *upgrader, const struct old_message *wrapper,
                   struct bytes *set) {
  enum compression compression = compression_of(wrapper);
  struct bytes frame = wrapper->value;
  if (compression == COMPRESSION_LZ4 && wrapper->magic == 0)
    frame = repair_lz4_header(upgrader, frame);
  upgrader->inner.size = 0;
  bool is_sound = frame.size > 0 && compression < COMPRESSION_ZSTD &&
                  codecs_decompress(&upgrader->codecs, compression, frame, MAX_DECOMPRESSED_BYTES,
                                    &upgrader->inner) == ERR_NONE;
  *set = buffer_bytes(&upgrader->inner);
  return is_sound && set->size > 0;
}

/* The messages' own offsets must ascend, and span no more than a batch can. */
static bool find_span(struct bytes set, const struct old_message *wrapper, int64_t *first,
                      int64_t *last) {
  *first = *last = -1;
  for (struct reader reader = reader_of(set); reader.remaining > 0;) {
    struct old_message message;
    if (!read_message(&reader, &message) || message.offset <= *last ||
        message.magic != wrapper->magic || compression_of(&message) != COMPRESSION_NONE)
      return false;
    *first = *first < 0 ? message.offset : *first;
    *last = message.offset;
  }
  return *last - *first < INT32_MAX;
}

/* In format 1 the inner offsets are relative, and the wrapper has the last one's true offset. Some
 * old producers left that at 0. */
static const uint8_t *build(struct upgrader *upgrader, const struct old_message *wrapper,
                            struct bytes set, int32_t epoch) {
  int64_t first, last;
  if (!find_span(set, wrapper, &first, &last))
    return NULL;
  int64_t shift = wrapper->magic == 1 && wrapper->offset != 0 ? wrapper->offset - last : 0;
  if (shift < 0)
    return NULL;
  struct batch_builder *builder = &upgrader->builder;
  batch_builder_begin(builder, (struct batch_options){.base_offset = first + shift,
                                                      .leader_epoch = epoch,
                                                      .compression = compression_of(wrapper)});
  struct reader reader = reader_of(set);
  for (struct old_message message; reader.remaining > 0 && read_message(&reader, &message);) {
    int64_t timestamp = has_log_append_time(wrapper) ? wrapper->timestamp : message.timestamp;
    batch_builder_keep(builder, &(struct record){message.offset + shift, timestamp, message.key,
                                                 .value = message.value});
  }
  uint8_t *batch = batch_builder_finish(builder, &upgrader->codecs);
  store_i32(batch + BATCH_AT_LAST_OFFSET_DELTA, (int32_t)(last - first));
  if (has_log_append_time(wrapper))
    batch[BATCH_AT_ATTRIBUTES + 1] |= BATCH_LOG_APPEND_TIME;
  batch_update_crc(batch);
  return batch;
}

error_code upgrader_next(struct upgrader *upgrader, struct bytes *run, int32_t epoch,
                         const uint8_t **batch, struct error *error) {
  *batch = batch_next(run);
  if (*batch)
    return ERR_NONE;
  if (batch_status_of(*run) != BATCH_OLD_FORMAT)
    return batch_run_error(*run, error);
  struct bytes set = batch_bytes(run->data);
  if (set.size > run->size)
    return ERR_NONE;
  struct reader reader = reader_of(set);
  struct old_message message;
  if (read_message(&reader, &message) &&
      (compression_of(&message) == COMPRESSION_NONE || unwrap(upgrader, &message, &set)))
    *batch = build(upgrader, &message, set, epoch);
  if (!*batch)
    return error_set(error, ERR_CORRUPT_MESSAGE,
                     "the message of format %d at offset %" PRId64 " is damaged",
                     run->data[BATCH_AT_MAGIC], message.offset);
  *run = bytes_skip(*run, batch_size(run->data));
  return ERR_NONE;
}

error_code upgrader_convert(struct upgrader *upgrader, struct bytes *run, int32_t *epoch,
                            struct buffer *batches, struct error *error) {
  const uint8_t *batch;
  error_code result;
  while (!(result = upgrader_next(upgrader, run, *epoch, &batch, error)) && batch) {
    *epoch = batch_leader_epoch(batch);
    buffer_put(batches, batch, batch_size(batch));
  }
  return result;
}

bool run_has_old_format(struct bytes run) {
  while (batch_next(&run))
    continue;
  return batch_status_of(run) == BATCH_OLD_FORMAT;
}
