/* Deletes the folders of a data directory without making the node wait.
 *
 * A folder is first moved aside whole, so that a crash cannot leave half a log under its name. It
 * is emptied only once that is durable: a power loss could otherwise undo the move and keep the
 * removal of the oldest segments, and the rest would pass for a trimmed log. */
#pragma once

#include "broker/base/env.h"

/* It also takes on what an earlier run left. `data_directory` is borrowed. */
struct trash *trash_new(struct env *env, const char *data_directory);

/* What is not yet removed stays for the next run. NULL is ignored. */
void trash_free(struct trash *trash);

/* The folder's name is free at once. A power loss soon afterwards can bring it back, whole. */
error_code trash_put(struct trash *trash, const char *path);
