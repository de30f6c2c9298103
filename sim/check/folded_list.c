#include "sim/check/folded_list.h"

#include <string.h>

#include "broker/base/assert.h"

/* So much room is not worth giving up. */
enum { SPARE_BATCHES = 256 };

const struct stored_batch *folded_list_at(const struct folded_list *list, int64_t offset) {
  bool is_folded = list->folded_count > 0 && offset < list->folded_end;
  return batch_list_at(is_folded ? list->ledger : &list->rest, offset);
}

const struct stored_batch *folded_list_match(const struct folded_list *list,
                                             const struct stored_batch *batch) {
  const struct stored_batch *found = folded_list_at(list, batch->base_offset);
  return found && stored_equal(found, batch) ? found : NULL;
}

int64_t folded_list_shared_end(const struct folded_list *one, const struct folded_list *other,
                               int64_t offset) {
  size_t i = folded_list_find(one, offset);
  size_t j = folded_list_find(other, offset);
  for (; i < folded_list_count(one) && j < folded_list_count(other); i++, j++) {
    if (!stored_equal(folded_list_item(one, i), folded_list_item(other, j)))
      break;
    offset = stored_end(folded_list_item(one, i));
  }
  return offset;
}

/* ---- Changing ---- */

static void set_folded_count(struct folded_list *list, size_t count) {
  list->folded_count = count;
  list->folded_end = count > 0 ? stored_end(&list->ledger->items[count - 1]) : 0;
}

static bool ledger_has(const struct folded_list *list, size_t index,
                       const struct stored_batch *batch) {
  return list->ledger && index < list->ledger->count &&
         stored_equal(&list->ledger->items[index], batch);
}

void folded_list_add(struct folded_list *list, struct stored_batch batch) {
  if (list->rest.count == 0 && ledger_has(list, list->folded_count, &batch))
    set_folded_count(list, list->folded_count + 1);
  else
    *VECTOR_PUSH(&list->rest) = batch;
}

void folded_list_shorten(struct folded_list *list, size_t kept_count) {
  ASSERT(kept_count <= folded_list_count(list));
  set_folded_count(list, min_size(list->folded_count, kept_count));
  list->rest.count = kept_count - list->folded_count;
}

void folded_list_fold(struct folded_list *list) {
  struct batch_list *rest = &list->rest;
  size_t count = 0;
  while (count < rest->count && ledger_has(list, list->folded_count + count, &rest->items[count]))
    count++;
  if (count == 0)
    return;
  set_folded_count(list, list->folded_count + count);
  rest->count -= count;
  memmove(rest->items, rest->items + count, rest->count * sizeof *rest->items);
  if (rest->capacity > 2 * (rest->count + SPARE_BATCHES)) {
    rest->capacity = rest->count + SPARE_BATCHES;
    rest->items = memory_resize(rest->items, rest->capacity, sizeof *rest->items);
  }
}

/* The batches from this index on. */
static struct batch_list copy_from(const struct folded_list *list, size_t index) {
  size_t count = folded_list_count(list) - index;
  if (count == 0)
    return (struct batch_list){0};
  struct stored_batch *items = memory_resize(NULL, count, sizeof *items);
  for (size_t i = 0; i < count; i++)
    items[i] = *folded_list_item(list, index + i);
  return (struct batch_list){items, count, count};
}

void folded_list_unfold(struct folded_list *list, size_t index) {
  if (index >= list->folded_count)
    return;
  struct batch_list rest = copy_from(list, index);
  free(list->rest.items);
  list->rest = rest;
  set_folded_count(list, index);
}

void folded_list_rebase(struct folded_list *list, const struct batch_list *ledger) {
  folded_list_unfold(list, 0);
  list->ledger = ledger;
}

struct folded_list folded_list_copy(const struct folded_list *list) {
  struct folded_list copy = *list;
  copy.rest = copy_from(list, list->folded_count);
  return copy;
}

void folded_list_free(struct folded_list *list) {
  free(list->rest.items);
}
