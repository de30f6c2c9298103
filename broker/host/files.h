/* The file calls of env.h that finish before they return. */
#pragma once

#include "broker/host/handles.h"

void files_add_ops(struct env_ops *ops);

/* Notes that a range was just read from the disk. */
void file_note_prefetched(struct files *files, struct env_file *file, int64_t position,
                          size_t size);

/* Syncs a file or a directory, and returns 0 or an errno. It blocks, on any thread. */
int descriptor_sync(int descriptor, bool is_directory);

/* Reads until `size` bytes or the file's end. Returns the count, or -1 with errno set. It blocks,
 * on any thread. */
ssize_t descriptor_read(int descriptor, int64_t position, void *into, size_t size);
