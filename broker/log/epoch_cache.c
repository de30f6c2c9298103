#include "broker/log/epoch_cache.h"

#include <inttypes.h>

void epoch_cache_free(struct epoch_cache *cache) {
  free(cache->entries.items);
  *cache = (struct epoch_cache){0};
}

static int32_t last_epoch_of(const struct epoch_cache *cache, size_t count) {
  return count > 0 ? cache->entries.items[count - 1].epoch : LOG_NO_EPOCH;
}

int32_t epoch_cache_last(const struct epoch_cache *cache) {
  return last_epoch_of(cache, cache->entries.count);
}

/* How many entries lie at or below both bounds. Most lookups concern the newest few. */
static size_t count_up_to(const struct epoch_cache *cache, int32_t epoch, int64_t offset) {
  size_t count = cache->entries.count;
  while (count > 0 && (cache->entries.items[count - 1].epoch > epoch ||
                       cache->entries.items[count - 1].start_offset > offset))
    count--;
  return count;
}

void epoch_cache_add(struct epoch_cache *cache, int32_t epoch, int64_t start_offset) {
  if (epoch > epoch_cache_last(cache))
    *VECTOR_PUSH(&cache->entries) = (struct epoch_entry){start_offset, epoch};
}

void epoch_cache_drop_tail(struct epoch_cache *cache, int64_t end_offset) {
  cache->entries.count = count_up_to(cache, INT32_MAX, end_offset - 1);
}

void epoch_cache_drop_head(struct epoch_cache *cache, int32_t first_epoch, int64_t start_offset) {
  size_t kept = 0;
  for (size_t i = 0; i < cache->entries.count; i++) {
    struct epoch_entry entry = cache->entries.items[i];
    entry.start_offset = max_i64(entry.start_offset, start_offset);
    if (entry.epoch >= first_epoch)
      cache->entries.items[kept++] = entry;
  }
  cache->entries.count = kept;
}

struct log_epoch_end epoch_cache_end_of(const struct epoch_cache *cache, int32_t epoch,
                                        int64_t log_end_offset) {
  size_t count = count_up_to(cache, epoch, INT64_MAX);
  return (struct log_epoch_end){.epoch = count > 0 ? last_epoch_of(cache, count) : epoch,
                                .end_offset = count < cache->entries.count
                                                  ? cache->entries.items[count].start_offset
                                                  : log_end_offset};
}

int32_t epoch_cache_at(const struct epoch_cache *cache, int64_t offset) {
  return last_epoch_of(cache, count_up_to(cache, INT32_MAX, offset));
}

void epoch_cache_format(const struct epoch_cache *cache, struct buffer *text) {
  buffer_printf(text, "0\n%zu\n", cache->entries.count);
  for (size_t i = 0; i < cache->entries.count; i++)
    buffer_printf(text, "%" PRId32 " %" PRId64 "\n", cache->entries.items[i].epoch,
                  cache->entries.items[i].start_offset);
}

static bool parse_entry(struct epoch_cache *cache, const char *line) {
  struct text_list words = text_split(line, ' ');
  int64_t epoch = 0;
  int64_t offset = 0;
  bool valid = words.count == 2 && text_to_i64(words.items[0], &epoch) &&
               text_to_i64(words.items[1], &offset) && epoch > epoch_cache_last(cache) &&
               epoch <= INT32_MAX && offset >= 0 &&
               count_up_to(cache, INT32_MAX, offset - 1) == cache->entries.count;
  if (valid)
    epoch_cache_add(cache, (int32_t)epoch, offset);
  text_list_free(&words);
  return valid;
}

bool epoch_cache_parse(struct epoch_cache *cache, const char *text) {
  enum { HEADER_LINES = 2 };
  struct text_list lines = text_split(text, '\n');
  int64_t count = 0;
  bool valid = text_ends_with(text, "\n") && lines.count >= HEADER_LINES &&
               text_equal(lines.items[0], "0") && text_to_i64(lines.items[1], &count) &&
               count == (int64_t)lines.count - HEADER_LINES;
  for (size_t i = HEADER_LINES; valid && i < lines.count; i++)
    valid = parse_entry(cache, lines.items[i]);
  text_list_free(&lines);
  if (!valid)
    epoch_cache_free(cache);
  return valid;
}
