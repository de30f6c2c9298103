/* The salvage folders of a data directory. The disk alone says what there is, so an operator may
 * remove a folder at any time. These calls block. */
#pragma once

#include "broker/base/env.h"
#include "broker/log/salvage_note.h"

struct salvage_store {
  struct env *env;
  const char *data_directory;
};

typedef VECTOR(struct salvage_copy) salvage_copies;

/* Adds each folder that has a sound note, with its texts in the arena. One that lacks some of its
 * segments is given as incomplete, and as ending where it begins. */
error_code salvage_store_list(struct salvage_store store, struct arena *arena,
                              salvage_copies *copies);

/* Reads about max_bytes, and at least one batch, into the arena. `request->place` must be of this
 * copy, or have no file and position. Fails with ERR_RESOURCE_NOT_FOUND, ERR_CORRUPT_MESSAGE or
 * ERR_KAFKA_STORAGE_ERROR. */
error_code salvage_store_read(struct salvage_store store,
                              const struct read_salvage_copy_request *request, struct arena *arena,
                              struct salvage_page *page, struct error *error);

struct trash;

/* Deletes each folder `retention_ms` after it was made, unless that is negative. It has a timer
 * only while there are any. The directory's name and the trash are borrowed. */
struct salvage_expiry *salvage_expiry_new(struct salvage_store store, int64_t retention_ms,
                                          struct trash *trash);

/* NULL is ignored. */
void salvage_expiry_free(struct salvage_expiry *expiry);

/* A folder may have been added. */
void salvage_expiry_review(struct salvage_expiry *expiry);

/* As of the latest review, which is at most a minute old. */
int64_t salvage_expiry_size_bytes(const struct salvage_expiry *expiry);
