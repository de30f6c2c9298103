/* CRC-32C (Castagnoli), the checksum of record batches. */
#pragma once

#include "broker/base/bytes.h"

uint32_t crc32c(struct bytes bytes);
