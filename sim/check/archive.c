#include "sim/check/archive.h"

#include "broker/wire/batch.h"

/* Without padding, as it is hashed whole. */
struct form_key {
  struct uuid lineage;
  int64_t base_offset;
  uint64_t fingerprint;
  uint32_t header_hash;
  int32_t epoch;
  int64_t index;
};

struct archived_form {
  struct form_key key;
  struct archived_batch *original;
  UT_hash_handle hh;
};

void archive_free(struct checks *checks) {
  HASH_CLEAR(hh, checks->archive);
  arena_free(&checks->archive_arena);
}

static struct form_key key_of(const struct shadow_partition *partition,
                              const struct stored_batch *form) {
  return (struct form_key){partition->topic->lineage, form->base_offset, form->fingerprint,
                           form->header_hash,         form->epoch,       partition->index};
}

struct archived_batch *archive_find(const struct checks *checks,
                                    const struct shadow_partition *partition,
                                    const struct stored_batch *form) {
  struct form_key key = key_of(partition, form);
  struct archived_form *found;
  HASH_FIND(hh, checks->archive, &key, sizeof key, found);
  return found ? found->original : NULL;
}

void archive_add_form(struct checks *checks, const struct shadow_partition *partition,
                      const uint8_t *form, struct archived_batch *original) {
  struct stored_batch stored = stored_batch_of(form, 0);
  if (archive_find(checks, partition, &stored))
    return;
  struct archived_form *added = ARENA_NEW(&checks->archive_arena, struct archived_form, 1);
  added->key = key_of(partition, &stored);
  added->original = original;
  HASH_ADD(hh, checks->archive, key, sizeof added->key, added);
}

struct archived_batch *archive_add(struct checks *checks, const struct shadow_partition *partition,
                                   const uint8_t *batch) {
  struct stored_batch stored = stored_batch_of(batch, 0);
  struct archived_batch *original = archive_find(checks, partition, &stored);
  if (original)
    return original;
  struct arena *arena = &checks->archive_arena;
  original = ARENA_NEW(arena, struct archived_batch, 1);
  original->stored = stored;
  original->bytes = memcpy(arena_allocate(arena, batch_size(batch)), batch, batch_size(batch));
  original->is_gone = ARENA_NEW(arena, bool, stored.offset_count);
  original->has_expired = ARENA_NEW(arena, bool, stored.offset_count);
  archive_add_form(checks, partition, batch, original);
  return original;
}

struct stored_batch archive_identify(const struct checks *checks,
                                     const struct shadow_partition *partition,
                                     const uint8_t *batch) {
  struct stored_batch stored = stored_batch_of(batch, 0);
  const struct archived_batch *original =
      partition && batch_was_compacted(batch) ? archive_find(checks, partition, &stored) : NULL;
  return original ? original->stored : stored;
}
