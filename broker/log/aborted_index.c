#include "broker/log/aborted_index.h"

#include "broker/base/reader.h"
#include "broker/wire/crc32c.h"

enum { ENTRY_VERSION = 0 };

void aborted_index_free(struct aborted_index *index) {
  free(index->entries.items);
  *index = (struct aborted_index){0};
}

size_t aborted_index_count_below(const struct aborted_index *index, int64_t offset) {
  size_t low = 0;
  for (size_t high = index->entries.count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (index->entries.items[middle].last_offset < offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const struct aborted_transaction *aborted_index_at(const struct aborted_index *index,
                                                   int64_t offset) {
  size_t i = aborted_index_count_below(index, offset);
  bool is_found = i < index->entries.count && index->entries.items[i].last_offset == offset;
  return is_found ? &index->entries.items[i] : NULL;
}

static void encode(const struct aborted_index *index, struct buffer *file) {
  for (size_t i = 0; i < index->entries.count; i++) {
    const struct aborted_transaction *entry = &index->entries.items[i];
    buffer_put_i16(file, ENTRY_VERSION);
    buffer_put_i64(file, entry->producer_id);
    buffer_put_i64(file, entry->first_offset);
    buffer_put_i64(file, entry->last_offset);
    buffer_put_i64(file, entry->last_stable_offset);
  }
}

error_code aborted_index_save(const struct aborted_index *index, const struct folder *folder,
                              int64_t base_offset) {
  struct buffer file = {0};
  encode(index, &file);
  uint8_t checksum[sizeof(int32_t)];
  store_i32(checksum, (int32_t)crc32c(buffer_bytes(&file)));
  error_code result =
      file.size == 0 ? folder_remove(folder, FILE_ABORTED_INDEX, base_offset)
                     : folder_write(folder, FILE_ABORTED_INDEX, base_offset, buffer_bytes(&file));
  if (result == ERR_NONE)
    result = folder_write(folder, FILE_ABORTED_CHECKSUM, base_offset,
                          (struct bytes){checksum, sizeof checksum});
  buffer_free(&file);
  return result;
}

static bool parse(struct aborted_index *index, struct reader file, int64_t base_offset,
                  int64_t end_offset) {
  for (int64_t lowest = base_offset; file.remaining > 0;) {
    struct aborted_transaction entry;
    int16_t version = reader_i16(&file);
    entry.producer_id = reader_i64(&file);
    entry.first_offset = reader_i64(&file);
    entry.last_offset = reader_i64(&file);
    entry.last_stable_offset = reader_i64(&file);
    if (file.failed || version != ENTRY_VERSION || entry.first_offset >= entry.last_offset ||
        entry.last_offset < lowest || entry.last_offset >= end_offset)
      return false;
    *VECTOR_PUSH(&index->entries) = entry;
    lowest = entry.last_offset + 1;
  }
  return true;
}

static bool matches_checksum(struct bytes file, const struct folder *folder, int64_t base_offset) {
  struct buffer checksum = {0};
  bool matches = folder_read(folder, FILE_ABORTED_CHECKSUM, base_offset, &checksum) == ERR_NONE &&
                 checksum.size == sizeof(int32_t) &&
                 (uint32_t)load_i32(checksum.data) == crc32c(file);
  buffer_free(&checksum);
  return matches;
}

bool aborted_index_load(struct aborted_index *index, const struct folder *folder,
                        int64_t base_offset, int64_t end_offset) {
  if (end_offset == base_offset)
    return true;
  struct buffer file = {0};
  error_code result = folder_read(folder, FILE_ABORTED_INDEX, base_offset, &file);
  bool loaded = (result == ERR_NONE || result == ERR_FILE_NOT_FOUND) &&
                matches_checksum(buffer_bytes(&file), folder, base_offset) &&
                parse(index, reader_of(buffer_bytes(&file)), base_offset, end_offset);
  buffer_free(&file);
  if (!loaded)
    aborted_index_free(index);
  return loaded;
}
