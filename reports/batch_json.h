/* Batches and their records, in short, for a page. */
#pragma once

#include "broker/wire/compression.h"
#include "reports/json.h"

/* {first, last, epoch}, and what it has of {producer, producer_epoch, sequence, transactional,
 * marker}. Unless `codecs` is NULL, also the start of the key and value at `offset`, or
 * `compacted` if that record is gone. */
json_t *json_of_batch(const uint8_t *batch, int64_t offset, struct codecs *codecs);
