#include "broker/quorum/numbers_file.h"

#include "broker/log/small_file.h"

bool properties_get_number(const struct properties *properties, const char *key, int64_t *number) {
  const char *text = properties_get(properties, key);
  return text && text_to_i64(text, number);
}

bool checksummed_number(struct bytes text, const char *key, int64_t *number) {
  struct buffer copy = {0};
  struct properties fields = {0};
  buffer_put(&copy, text.data, text.size);
  bool found = small_file_strip_checksum(&copy) &&
               properties_parse(&fields, buffer_bytes(&copy), NULL) == ERR_NONE &&
               properties_get_number(&fields, key, number);
  properties_free(&fields);
  buffer_free(&copy);
  return found;
}
