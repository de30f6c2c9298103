#include "faults/selection.h"

#include "broker/base/util.h"

struct fault_selection selection_copy(const struct fault_selection *selection) {
  struct fault_selection copy = {.is_exclusive = selection->is_exclusive};
  for (size_t i = 0; i < selection->kept.count; i++)
    *VECTOR_PUSH(&copy.kept) = selection->kept.items[i];
  for (size_t i = 0; i < selection->hurried.count; i++)
    *VECTOR_PUSH(&copy.hurried) = selection->hurried.items[i];
  return copy;
}

void selection_free(struct fault_selection *selection) {
  free(selection->kept.items);
  free(selection->hurried.items);
}

struct kept_fault *selection_find(const struct fault_selection *selection, uint32_t key) {
  for (size_t i = 0; i < selection->kept.count; i++)
    if (selection->kept.items[i].key == key)
      return &selection->kept.items[i];
  return NULL;
}

void selection_hurry(struct fault_selection *selection, struct hurried_span span) {
  size_t count = 0;
  for (size_t i = 0; i < selection->hurried.count; i++) {
    struct hurried_span other = selection->hurried.items[i];
    if (other.to_us < span.from_us || other.from_us > span.to_us)
      selection->hurried.items[count++] = other;
    else
      span = (struct hurried_span){min_i64(span.from_us, other.from_us),
                                   max_i64(span.to_us, other.to_us)};
  }
  selection->hurried.count = count;
  (void)VECTOR_PUSH(&selection->hurried);
  struct hurried_span *spans = selection->hurried.items;
  for (; count > 0 && spans[count - 1].from_us > span.from_us; count--)
    spans[count] = spans[count - 1];
  spans[count] = span;
}

int64_t selection_scenario_time_us(const struct fault_selection *selection, int64_t world_us) {
  int64_t time_us = world_us;
  for (size_t i = 0; i < selection->hurried.count; i++) {
    struct hurried_span span = selection->hurried.items[i];
    int64_t length_us = span.to_us - span.from_us, within_us = time_us - span.from_us;
    if (within_us < length_us / HURRY_FACTOR)
      return within_us <= 0 ? time_us : span.from_us + within_us * HURRY_FACTOR;
    time_us += length_us - length_us / HURRY_FACTOR;
  }
  return time_us;
}

int64_t selection_world_time_us(const struct fault_selection *selection, int64_t scenario_us) {
  int64_t time_us = scenario_us;
  for (size_t i = 0; i < selection->hurried.count; i++) {
    struct hurried_span span = selection->hurried.items[i];
    int64_t within_us = max_i64(0, min_i64(scenario_us, span.to_us) - span.from_us);
    time_us -= within_us - within_us / HURRY_FACTOR;
  }
  return time_us;
}
