#include "lua/edits.h"

#include "broker/base/text.h"

struct run_edits edits_copy(const struct run_edits *edits) {
  struct run_edits copy = {.faults = selection_copy(&edits->faults),
                           .no_perturbations = edits->no_perturbations,
                           .settle_at_us = edits->settle_at_us,
                           .stop_at = text_copy(edits->stop_at)};
  for (size_t i = 0; i < edits->topics.count; i++) {
    struct topic_size topic = edits->topics.items[i];
    *VECTOR_PUSH(&copy.topics) = (struct topic_size){text_copy(topic.name), topic.partitions};
  }
  for (size_t i = 0; i < edits->resalts.count; i++)
    *VECTOR_PUSH(&copy.resalts) = edits->resalts.items[i];
  return copy;
}

void edits_free(struct run_edits *edits) {
  selection_free(&edits->faults);
  for (size_t i = 0; i < edits->topics.count; i++)
    free(edits->topics.items[i].name);
  free(edits->topics.items);
  free(edits->resalts.items);
  free(edits->stop_at);
}

struct topic_size *edits_topic(const struct run_edits *edits, const char *name) {
  for (size_t i = 0; i < edits->topics.count; i++)
    if (text_equal(edits->topics.items[i].name, name))
      return &edits->topics.items[i];
  return NULL;
}

void edits_resalt(struct run_edits *edits, struct resalt resalt) {
  while (edits->resalts.count > 0 &&
         edits->resalts.items[edits->resalts.count - 1].time_us > resalt.time_us)
    edits->resalts.count--;
  *VECTOR_PUSH(&edits->resalts) = resalt;
}
