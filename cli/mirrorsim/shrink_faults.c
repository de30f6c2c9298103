/* Dropping faults. A candidate that passes may lack a needed fault, or only luck, so halving the
 * list as delta debugging does would keep far too much. Instead each fault has a chance of being
 * needed. A candidate drops the least likely ones, as many as make the expected gain highest, and
 * if it passes their chances rise by Bayes' rule. This is probabilistic delta debugging, with luck
 * as one more thing that a failure needs. */
#include <math.h>

#include "broker/base/text.h"
#include "cli/mirrorsim/shrinker.h"
#include "cli/mirrorsim/trial_facts.h"

/* How many faults a failure is expected to need. */
#define NEEDED_FAULTS 3.0
/* A fault whose chance is above this is not tried again. */
#define CERTAIN 0.9
/* A fault that ended this long before the failure is half as likely to matter. */
#define HALF_WEIGHT_SECONDS 10.0

enum { MIN_BATCH = 16 };

struct suspect {
  uint32_t key;
  int64_t time_us;
  double chance;
  bool was_alone; /* dropped by itself, with the run's luck as it is */
};

struct suspects {
  struct suspect *items;
  size_t count, capacity;
};

static double weight_of(const json_t *fault, const json_t *violation) {
  double end = json_number_at(violation, "time");
  double healed = json_object_get(fault, "healed") ? json_number_at(fault, "healed") : end;
  double age = end - (healed + json_number_at(fault, "time")) / 2;
  return (json_number_at(fault, "hits") > 0 ? 1 : 0.5) / (1 + fmax(age, 0) / HALF_WEIGHT_SECONDS);
}

static int by_chance(const void *one, const void *other) {
  const struct suspect *a = one, *b = other;
  if (a->chance != b->chance)
    return a->chance < b->chance ? -1 : 1;
  return (a->key > b->key) - (a->key < b->key);
}

static void sort(struct suspects *suspects) {
  if (suspects->count > 0)
    qsort(suspects->items, suspects->count, sizeof *suspects->items, by_chance);
}

/* The faults that are gone were not needed, so the others are more likely to be. */
static void spread_blame(struct suspects *suspects, bool may_lower) {
  double sum = 0;
  for (size_t i = 0; i < suspects->count; i++)
    sum += suspects->items[i].chance;
  double scale = fmin(NEEDED_FAULTS, 0.4 * (double)suspects->count) / sum;
  for (size_t i = 0; i < suspects->count && (may_lower || scale > 1); i++) {
    double *chance = &suspects->items[i].chance;
    *chance = fmin(*chance * scale, may_lower ? 0.6 : fmax(*chance, 0.6));
  }
  sort(suspects);
}

/* The best run's faults, with the chances that `known` has for them. It is freed. */
static struct suspects suspects_of(const struct shrinker *shrinker, struct suspects known) {
  struct suspects suspects = {0};
  const json_t *faults = shrinker_faults(shrinker);
  for (size_t i = 0; i < json_array_size(faults); i++) {
    const json_t *fault = json_array_get(faults, i);
    struct suspect suspect = {(uint32_t)json_number_at(fault, "key"), time_us_at(fault, "time"),
                              .chance = weight_of(fault, trial_violation(&shrinker->best))};
    for (size_t j = 0; j < known.count; j++)
      if (known.items[j].key == suspect.key)
        suspect.chance = known.items[j].chance;
    *VECTOR_PUSH(&suspects) = suspect;
  }
  spread_blame(&suspects, known.count == 0);
  free(known.items);
  return suspects;
}

/* How many of the first suspects to drop next; 0 if none is worth a try. */
static size_t choose(const struct suspects *suspects) {
  double survival = 1, best_gain = 0;
  size_t best_count = 0;
  for (size_t i = 0; i < suspects->count && suspects->items[i].chance < CERTAIN; i++) {
    survival *= 1 - suspects->items[i].chance;
    if (survival * (double)(i + 1) > best_gain) {
      best_gain = survival * (double)(i + 1);
      best_count = i + 1;
    }
  }
  return best_count;
}

/* The run without the first `count` suspects has passed. */
static void blame(struct suspects *suspects, size_t count, double luck) {
  double failing = luck;
  for (size_t i = 0; i < count; i++)
    failing *= 1 - suspects->items[i].chance;
  for (size_t i = 0; i < count; i++)
    suspects->items[i].chance /= 1 - failing;
  if (count == 1)
    suspects->items[0].was_alone = true;
  sort(suspects);
}

static void drop(struct trial *candidate, uint32_t key) {
  struct fault_selection *selection = &candidate->inputs.edits.faults;
  struct kept_fault *kept = selection_find(selection, key);
  if (kept)
    *kept = selection->kept.items[--selection->kept.count];
}

static struct trial candidate_without(const struct shrinker *shrinker,
                                      const struct suspects *suspects, size_t count, size_t nth) {
  struct trial candidate = shrinker_candidate(shrinker);
  int64_t first_us = INT64_MAX;
  for (size_t i = 0; i < count; i++) {
    drop(&candidate, suspects->items[i].key);
    first_us = min_i64(first_us, suspects->items[i].time_us);
  }
  /* One fault that changed little may leave the luck intact. */
  if (count > 1 || suspects->items[0].was_alone)
    shrinker_vary(shrinker, &candidate, nth, first_us);
  return candidate;
}

/* Plans a batch as if each candidate passed, and runs it. False if there was nothing to try. */
static bool try_batch(struct shrinker *shrinker, struct suspects *suspects, double luck) {
  size_t limit = max_size(MIN_BATCH, 2 * shrinker->trials->jobs), count = 0;
  struct trial *candidates = NEW_ARRAY(struct trial, limit);
  struct suspects plan = {0};
  for (size_t i = 0; i < suspects->count; i++)
    *VECTOR_PUSH(&plan) = suspects->items[i];
  for (size_t dropped; count < limit && (dropped = choose(&plan)) > 0; count++) {
    candidates[count] = candidate_without(shrinker, &plan, dropped, count);
    blame(&plan, dropped, luck);
  }
  size_t first = shrinker_try(shrinker, candidates, count);
  for (size_t i = 0; i < first; i++)
    blame(suspects, choose(suspects), luck);
  if (first < count)
    *suspects = suspects_of(shrinker, *suspects);
  free(plan.items);
  free(candidates);
  return count > 0;
}

/* Two cuts that need no luck: all faults, and those that never hit anything. */
static void try_plain_cuts(struct shrinker *shrinker) {
  const json_t *faults = shrinker_faults(shrinker);
  if (json_array_size(faults) == 0)
    return;
  struct trial candidates[] = {shrinker_candidate(shrinker), shrinker_candidate(shrinker)};
  candidates[0].inputs.edits.faults.kept.count = 0;
  for (size_t i = 0; i < json_array_size(faults); i++) {
    const json_t *fault = json_array_get(faults, i);
    const char *kind = json_text_at(fault, "kind");
    bool stops_nodes = text_equal(kind, "power_loss") || text_equal(kind, "torn_write");
    if (json_number_at(fault, "hits") == 0 && !stops_nodes)
      drop(&candidates[1], (uint32_t)json_number_at(fault, "key"));
  }
  bool drops_any = candidates[1].inputs.edits.faults.kept.count < json_array_size(faults);
  shrinker_try(shrinker, candidates, drops_any ? 2 : 1);
  trial_free(&candidates[1]);
}

void shrink_faults(struct shrinker *shrinker, double luck, double until_spent) {
  try_plain_cuts(shrinker);
  struct suspects suspects = suspects_of(shrinker, (struct suspects){0});
  while (trials_spent(shrinker->trials) < until_spent && try_batch(shrinker, &suspects, luck))
    continue;
  free(suspects.items);
}
