/* A batch list whose head is that of a ledger, and so takes no memory of its own. Folding forgets
 * nothing: each batch is still found, under the same index. */
#pragma once

#include "sim/check/batch_list.h"

struct folded_list {
  const struct batch_list *ledger; /* NULL if nothing may be folded */
  size_t folded_count;             /* so many of its first batches are the ledger's */
  int64_t folded_end;              /* where those end, or 0 */
  struct batch_list rest;
};

/* For reading, while the list stays as it is. */
static inline struct folded_list folded_list_view(const struct batch_list *list) {
  return (struct folded_list){.rest = *list};
}

static inline size_t folded_list_count(const struct folded_list *list) {
  return list->folded_count + list->rest.count;
}

/* The address lasts until the list or its ledger changes. */
static inline const struct stored_batch *folded_list_item(const struct folded_list *list,
                                                          size_t index) {
  return index >= list->folded_count ? &list->rest.items[index - list->folded_count]
                                     : &list->ledger->items[index];
}

/* NULL if it is empty. */
static inline const struct stored_batch *folded_list_last(const struct folded_list *list) {
  return folded_list_count(list) > 0 ? folded_list_item(list, folded_list_count(list) - 1) : NULL;
}

/* The fingerprint of the batch before the one at this index, or 0. */
static inline uint64_t folded_list_fingerprint_before(const struct folded_list *list,
                                                      size_t index) {
  return index > 0 ? folded_list_item(list, index - 1)->fingerprint : 0;
}

/* ---- These answer as their namesakes in batch_list.h do ---- */

static inline int64_t folded_list_end(const struct folded_list *list) {
  return list->rest.count ? stored_end(&list->rest.items[list->rest.count - 1]) : list->folded_end;
}

static inline size_t folded_list_find(const struct folded_list *list, int64_t offset) {
  return LIKELY(offset >= list->folded_end || list->folded_count == 0)
             ? list->folded_count + batch_list_find(&list->rest, offset)
             : batch_list_find(list->ledger, offset);
}

const struct stored_batch *folded_list_at(const struct folded_list *list, int64_t offset);
const struct stored_batch *folded_list_match(const struct folded_list *list,
                                             const struct stored_batch *batch);
int64_t folded_list_shared_end(const struct folded_list *one, const struct folded_list *other,
                               int64_t offset);

/* ---- Changing ---- */

/* Adds the batch, folded if it can be. */
void folded_list_add(struct folded_list *list, struct stored_batch batch);

void folded_list_shorten(struct folded_list *list, size_t kept_count);

/* Folds as many batches as are the ledger's, and gives up the room that they took. */
void folded_list_fold(struct folded_list *list);

/* Takes its own copy of the folded batches from this index on, before the ledger loses them. */
void folded_list_unfold(struct folded_list *list, size_t index);

/* From now on it folds into another ledger, which may be NULL. */
void folded_list_rebase(struct folded_list *list, const struct batch_list *ledger);

struct folded_list folded_list_copy(const struct folded_list *list);
void folded_list_free(struct folded_list *list);
