#include "broker/wire/crc32c.h"

#include <isa-l/crc.h>
#include <limits.h>

uint32_t crc32c(struct bytes bytes) {
  uint32_t crc = UINT32_MAX;
  while (bytes.size > 0) {
    size_t size = min_size(bytes.size, INT_MAX);
    crc = crc32_iscsi((unsigned char *)bytes.data, (int)size, crc);
    bytes = bytes_skip(bytes, size);
  }
  return ~crc;
}
