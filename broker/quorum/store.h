/* What a replica of the metadata log keeps: the log, its newest snapshot, and the image of all that
 * is committed. A disk error, or a record that cannot be applied, is fatal. */
#pragma once

#include "broker/base/broker_config.h"
#include "broker/log/log.h"
#include "broker/log/small_file.h"
#include "broker/metadata/snapshot.h"

/* A place in the log: the offset after a record, and that record's epoch. {0, 0} is the start. */
struct log_position {
  int64_t end_offset;
  int32_t epoch;
};

struct store_callbacks {
  /* As quorum_watcher's on_decided. */
  void (*on_decided)(void *context, const struct metadata_record *record);
  void (*on_image)(void *context, const struct image_changes *changes);
  /* store_install() has completed. */
  void (*on_installed)(void *context);
  void *context;
};

struct store {
  struct env *env;
  const struct broker_config *config;
  struct store_callbacks callbacks;
  struct log *log;
  struct image image;
  int32_t image_epoch;          /* of the last record in the image */
  struct log_position snapshot; /* the newest durable one, or {0, 0} */
  int64_t bytes_since_snapshot;

  struct small_file_job writing;
  struct log_position written;
  bool is_installing;
  struct image incoming; /* while installing */
};

/* Blocks. All that the log holds afterwards is durable. Call store_close() even after an error. */
error_code store_open(struct store *store, struct env *env, const struct broker_config *config,
                      struct store_callbacks callbacks, struct error *error);
void store_close(struct store *store);

/* Reports `result` as fatal unless it is ERR_NONE, and returns whether it is. `error` may be NULL
 * for a failed file call. */
bool store_check(struct store *store, error_code result, const struct error *error);

struct log_position store_end(const struct store *store);

/* The end of the greatest epoch that is at most `epoch`. False if that was trimmed away. */
bool store_end_of_epoch(const struct store *store, int32_t epoch, struct log_position *end);

/* Where the last uncommitted batch of metadata records begins, or the log's end. */
int64_t store_last_data_batch(struct store *store);

/* Applies the whole batches below `offset`, tells of records from `decided_from` on, and writes a
 * snapshot if one is due. */
void store_commit(struct store *store, int64_t offset, int64_t decided_from);

/* Appends a part of the newest snapshot, which must exist, and gives its whole size. */
bool store_read_snapshot(struct store *store, int64_t position, size_t max_bytes,
                         struct buffer *part, int64_t *size);

/* Makes the leader's snapshot durable, then goes on from it. Fails if it cannot be decoded. */
error_code store_install(struct store *store, struct log_position id, struct bytes snapshot,
                         struct error *error);
