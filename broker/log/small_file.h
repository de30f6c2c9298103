/* Small files that are replaced whole: write NAME.tmp, sync it, rename it, sync the directory.
 * After a power loss the file has its old contents or its new ones. */
#pragma once

#include "broker/base/env.h"

/* A replacement in its owner's memory. Set `done` and `context` and zero the rest. Cancel it
 * before that memory goes. `done` may start another. */
struct small_file_job {
  void (*done)(void *context, error_code result);
  void *context;
  struct small_file_write *running; /* NULL when idle, and by the time `done` runs */
};

static inline bool small_file_job_is_running(const struct small_file_job *job) {
  return job->running != NULL;
}

/* The job must be idle, and the only one on this file. The arguments are copied. A failure is
 * explained in a warning event. */
void small_file_replace(struct env *env, const char *directory, const char *name,
                        struct bytes contents, struct small_file_job *job);

/* The file may or may not have been replaced, and `done` will not run. The job may be idle. */
void small_file_cancel(struct small_file_job *job);

/* Blocks: for start-up and shutdown only. */
error_code small_file_replace_now(struct env *env, const char *directory, const char *name,
                                  struct bytes contents, struct error *error);

/* Writes in place and syncs nothing, so a power loss can leave any bytes: for files that carry a
 * checksum and can be done without. */
error_code small_file_write_unsynced(struct env *env, const char *directory, const char *name,
                                     struct bytes contents, struct error *error);

/* The same for a file that changes often: adds an entry at its end, and starts afresh when a few
 * KiB are full. Emptying a file waits for the disk, which a write to its cached end does not. */
error_code small_file_add_entry(struct env *env, const char *directory, const char *name,
                                struct bytes entry, struct error *error);

/* Replaces what `contents` holds. Gives ERR_FILE_NOT_FOUND if there is no such file. */
error_code small_file_read(struct env *env, const char *directory, const char *name,
                           struct buffer *contents, struct error *error);

/* Reads the last sound entry, without its checksum, and returns whether there is one. An entry has
 * `line_count` lines, the checksum's included. What follows it is cut from the file, since a torn
 * line would spoil the next entry too. */
bool small_file_recover_entry(struct env *env, const char *directory, const char *name,
                              int line_count, struct buffer *entry);

/* Ends text with the line "#crc32c=XXXXXXXX", which a .properties reader takes for a comment. */
void small_file_add_checksum(struct buffer *contents);

/* Removes that line, or fails if it is missing or wrong. */
bool small_file_strip_checksum(struct buffer *contents);
