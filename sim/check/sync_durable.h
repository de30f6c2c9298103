/* sync-durable: the moments at which it looks, and what the operator tells it. */
#pragma once

#include "sim/check/checks.h"

struct history_transaction;
struct shadow_partition;

/* The operator is about to set a key of the mirror, or with a NULL value to remove it. */
void sync_durable_note_config(struct checks *checks, const struct history_mirror *mirror,
                              const char *key, const char *value);

/* The operator is about to stop or to promote the topics that match these comma-separated
 * patterns, or with NULL all. */
void sync_durable_note_stop(struct checks *checks, const struct history_mirror *mirror,
                            const char *patterns);
void sync_durable_note_promotion(struct checks *checks, const struct history_mirror *mirror,
                                 const char *patterns);

/* The mirror's hold on that one topic is about to be released. */
void sync_durable_note_release(struct checks *checks, const struct history_mirror *mirror,
                               const char *topic);

void sync_durable_on_state(struct checks *checks, struct shadow_partition *source,
                           const struct event *event);
void sync_durable_on_ack(struct checks *checks, const struct history_batch *sent,
                         int64_t base_offset);
void sync_durable_on_ended(struct checks *checks, const struct history_transaction *transaction);
void sync_durable_free(struct checks *checks);
