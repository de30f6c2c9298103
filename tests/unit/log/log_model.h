/* What a log should hold, as a plain list, and the comparison of a real log with it. */
#pragma once

#include "tests/unit/log/log_bench.h"

enum { MODEL_PRODUCERS = 4 }; /* with ids from 0; the odd ones are transactional */

struct log_model {
  struct buffer batches; /* all since the last restart, also those below the start */
  int64_t start_offset;
  int64_t end_offset;
  int64_t origin_offset;  /* where the last restart put it */
  int64_t durable_offset; /* no power loss may end the log below it */
  int64_t durable_start;
  bool lost_head; /* producers whose batches all lie below the start may be forgotten */
};

void log_model_copy(struct log_model *to, const struct log_model *from);
void log_model_append(struct log_model *model, const uint8_t *batch);
void log_model_restart(struct log_model *model, int64_t offset);
void log_model_truncate(struct log_model *model, int64_t offset);
int32_t log_model_last_epoch(const struct log_model *model);

struct model_producer {
  int32_t next_sequence;
  int64_t transaction_offset; /* or -1 */
  size_t batch_count;
  const uint8_t *batches[5]; /* the newest first */
};

struct model_producer log_model_producer(const struct log_model *model, int64_t id);

/* Whether the recovered log is what a power loss may leave of the model. If so, the model takes
 * the log's bounds. */
bool log_model_accept_loss(struct log_model *model, struct log *log);

/* Fails the test unless random questions get the same answers from both. */
void log_model_compare(const struct log_model *model, struct log_bench *bench, uint64_t *seed);
