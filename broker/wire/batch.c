#include "broker/wire/batch.h"

#include "broker/wire/crc32c.h"

/* The least that the length field of a message of format 0 can say. */
enum { MIN_OLD_MESSAGE_LENGTH = 14 };

static uint32_t compute_crc(const uint8_t *batch) {
  return crc32c(bytes_skip(batch_bytes(batch), BATCH_AT_ATTRIBUTES));
}

bool batch_crc_is_valid(const uint8_t *batch) {
  return batch_crc(batch) == compute_crc(batch);
}

void batch_update_crc(uint8_t *batch) {
  store_i32(batch + BATCH_AT_CRC, (int32_t)compute_crc(batch));
}

enum batch_status batch_status_of(struct bytes run) {
  if (run.size == 0)
    return BATCH_END;
  /* All formats keep the length and the magic byte in the same place. */
  if (run.size <= BATCH_AT_MAGIC)
    return BATCH_CUT_OFF;
  int32_t length = load_i32(run.data + BATCH_AT_LENGTH);
  uint8_t magic = run.data[BATCH_AT_MAGIC];
  if (magic < BATCH_MAGIC)
    return length >= MIN_OLD_MESSAGE_LENGTH ? BATCH_OLD_FORMAT : BATCH_MALFORMED;
  if (magic > BATCH_MAGIC || length < BATCH_HEADER_BYTES - BATCH_PREFIX_BYTES)
    return BATCH_MALFORMED;
  if (run.size < BATCH_HEADER_BYTES)
    return BATCH_CUT_OFF;
  if (!batch_header_is_sound(run.data))
    return BATCH_MALFORMED;
  return batch_size(run.data) > run.size ? BATCH_CUT_OFF : BATCH_OK;
}

error_code batch_run_error(struct bytes rest, struct error *error) {
  switch (batch_status_of(rest)) {
  case BATCH_OLD_FORMAT:
    return error_set(error, ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT,
                     "message format %d is not supported, only format %d",
                     rest.data[BATCH_AT_MAGIC], BATCH_MAGIC);
  case BATCH_MALFORMED:
    return error_set(error, ERR_CORRUPT_MESSAGE, "a batch has a malformed header");
  default:
    return ERR_NONE;
  }
}
