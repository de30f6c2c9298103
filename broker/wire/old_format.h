/* Messages of formats 0 and 1, which Kafka wrote before 0.11. They are read by turning them into
 * batches of format 2 with the same offsets, timestamps, keys, values and codec. */
#pragma once

#include "broker/wire/batch_builder.h"

/* A zeroed one is ready. */
struct upgrader {
  struct batch_builder builder;
  struct codecs codecs;
  struct buffer inner; /* the messages inside a compressed one */
  struct buffer frame;
};

void upgrader_free(struct upgrader *upgrader);

/* Takes the first entry off `run`, a batch or an old message, and gives it as a batch that lasts
 * until the next call. An old message has no leader epoch, and gets `epoch`. `*batch` is NULL if
 * nothing is left, or only a cut-off entry. A damaged old message gives ERR_CORRUPT_MESSAGE; a
 * batch's CRC is not checked. */
error_code upgrader_next(struct upgrader *upgrader, struct bytes *run, int32_t epoch,
                         const uint8_t **batch, struct error *error);

/* Appends the entries of `run` to `batches`, up to a cut-off or damaged one, and takes them off it.
 * Old messages get the epoch of the batch before them, which `*epoch` carries between calls. */
error_code upgrader_convert(struct upgrader *upgrader, struct bytes *run, int32_t *epoch,
                            struct buffer *batches, struct error *error);

/* Whether an old message follows the whole batches at the start of `run`. */
bool run_has_old_format(struct bytes run);
