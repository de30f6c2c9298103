/* The harness's view of a node's disk, as its page cache has it. Looking disturbs nothing, and
 * works whether the node is up or not. */
#pragma once

#include "sim/world/node.h"

/* Contents of at least this capacity lie outside the heap. */
enum { DISK_MAPPED_BYTES = 256 << 10 };

/* A file or a directory. Read-only, except for `user`. */
struct sim_file {
  char *name; /* without the path */
  bool is_directory;
  struct buffer contents;
  void *user; /* for the checkers: NULL at first, and never touched by the world */
};

/* NULL if there is none. Valid until the disk changes. */
struct sim_file *disk_find(const struct sim_node *node, const char *path);

/* The file's contents without what disk_flip_byte() has done to them. Valid until the disk changes.
 */
struct bytes disk_as_written(const struct sim_file *file);

/* A directory's entries, sorted by name. */
size_t disk_entry_count(const struct sim_file *directory);
struct sim_file *disk_entry(const struct sim_file *directory, size_t index);

/* The directory that holds it; NULL for the root and for what has been removed. */
struct sim_file *disk_parent(const struct sim_file *file);

/* Such as "/data/orders-0/leader-epoch-checkpoint". The caller frees it. */
char *disk_path(const struct sim_file *file);

/* Copies the node's data folder to a real directory, which is made with its parents. */
error_code disk_export(const struct sim_node *node, const char *directory, struct error *error);

/* Makes a directory on the real disk, with its parents. It may exist. */
error_code make_real_directories(const char *path, struct error *error);

/* ---- Faults ---- */

/* A zeroed one is a sound disk. It lasts through restarts. */
struct disk_trouble {
  bool is_full;           /* nothing can be appended, and no file or folder created */
  double error_rate;      /* the chance of each call, sync and prefetch to fail */
  double sync_error_rate; /* the chance of each sync to fail, beside that */
  int64_t latency_us;     /* added to each sync and prefetch that does not block */
  uint64_t failing_call;  /* the one call that fails, as disk_call_count() counts; or 0 */
};

void disk_set_trouble(struct sim_node *node, struct disk_trouble trouble);

/* How many calls that can fail the node has made of its disk. */
uint64_t disk_call_count(struct sim_node *node);

/* Changes one bit in place, and tells no observer. A second call undoes it. */
void disk_flip_byte(struct sim_node *node, struct sim_file *file, size_t position);
