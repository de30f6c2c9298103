/* Whose data a folder holds (meta.properties), and whether the last process left it in order. */
#pragma once

#include "broker/base/broker_config.h"
#include "broker/base/env.h"

enum { NO_BROKER_EPOCH = -1 };

struct data_folder;

/* Formats a missing or empty folder, or checks its format version and node id. Then it takes the
 * clean-shutdown marker away for good. Blocks. NULL on an error. */
struct data_folder *data_folder_open(struct env *env, const struct broker_config *config,
                                     struct error *error);
void data_folder_free(struct data_folder *folder);

/* The broker epoch that the marker held, or NO_BROKER_EPOCH. */
int64_t data_folder_previous_epoch(const struct data_folder *folder);

/* Whether every partition's log was recovered and durable when the last process ended. */
static inline bool data_folder_was_clean(const struct data_folder *folder) {
  return data_folder_previous_epoch(folder) != NO_BROKER_EPOCH;
}

/* Writes the marker, blocking. Brokers do so through broker_lifecycle_shut_down(). */
error_code data_folder_note_clean_shutdown(struct data_folder *folder, int64_t broker_epoch,
                                           struct error *error);

/* NULL until the node has first seen its cluster's metadata. */
const char *data_folder_cluster_id(const struct data_folder *folder);

/* Stores the id in the background. Another id than the stored one is fatal, as is a disk error. */
void data_folder_join_cluster(struct data_folder *folder, const char *cluster_id);
