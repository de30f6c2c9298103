#include "cli/mirrorsim/shrinker.h"

#include <stdio.h>

#include "broker/base/text.h"
#include "cli/mirrorsim/trial_facts.h"
#include "reports/wording.h"

/* How much later than the best run a candidate may fail. The rest of the script is not run. */
#define PATIENCE_US (40 * SECOND_US)

/* Each round expects less of luck than the last, and so tries each cut more often. */
static const struct round {
  double luck;
  size_t tries;
} ROUNDS[] = {{0.5, 2}, {0.2, 5}, {0.06, 0}, {0.02, 0}, {0.005, 0}};

/* The rounds with no tries are only for faults, and only while more than these are left. */
enum { FEW_FAULTS = 3 };

/* The share of the budget that faults may take before the other cuts have had their turn. */
#define FIRST_FAULTS_SHARE 0.7

struct trial shrinker_candidate(const struct shrinker *shrinker) {
  struct trial candidate = trial_of(&shrinker->best.inputs);
  candidate.give_up_us = trial_violation_us(&shrinker->best) + PATIENCE_US;
  return candidate;
}

void shrinker_vary(const struct shrinker *shrinker, struct trial *candidate, size_t nth,
                   int64_t from_us) {
  edits_resalt(&candidate->inputs.edits,
               (struct resalt){from_us, .salt = shrinker->salt_count + (uint32_t)nth + 1});
}

/* Lists the faults that the run had as the only ones, so that no edit lets another appear. */
static void keep_own_faults(struct trial *trial) {
  struct fault_selection *selection = &trial->inputs.edits.faults;
  struct fault_selection before = selection_copy(selection);
  const json_t *faults = json_object_get(trial->facts, "faults");
  selection->is_exclusive = true;
  selection->kept.count = trial->inputs.skipped_faults.count = 0;
  for (size_t i = 0; i < json_array_size(faults); i++) {
    uint32_t key = (uint32_t)json_number_at(json_array_get(faults, i), "key");
    const struct kept_fault *kept = selection_find(&before, key);
    *VECTOR_PUSH(&selection->kept) = kept ? *kept : (struct kept_fault){.key = key};
  }
  selection_free(&before);
}

void shrinker_accept(struct shrinker *shrinker, struct trial *candidate) {
  trial_free(&shrinker->best);
  shrinker->best = *candidate;
  *candidate = (struct trial){0};
  keep_own_faults(&shrinker->best);
  snprintf(shrinker->trials->status, sizeof shrinker->trials->status, "%.40s and %.1f s left",
           phrase_of_many((double)json_array_size(shrinker_faults(shrinker)), "fault").text,
           json_number_at(trial_violation(&shrinker->best), "time"));
}

size_t shrinker_try(struct shrinker *shrinker, struct trial *candidates, size_t count) {
  size_t first = trials_find_first(shrinker->trials, candidates, count);
  shrinker->salt_count += (uint32_t)min_size(first + 1, count);
  if (first < count)
    shrinker_accept(shrinker, &candidates[first]);
  for (size_t i = 0; i < count; i++)
    trial_free(&candidates[i]);
  return first;
}

/* The same run, ended at its failure. */
static void begin(struct shrinker *shrinker, const struct trial *original) {
  struct trial first = trial_of(&original->inputs);
  text_replace(&first.inputs.edits.stop_at, shrinker->trials->checker);
  trials_run_anyway(shrinker->trials, &first);
  if (!first.fails_alike) {
    trial_free(&first);
    first = trial_of(&original->inputs);
    first.facts = json_incref(original->facts);
  }
  shrinker_accept(shrinker, &first);
}

struct trial shrink(struct trials *trials, const struct trial *original) {
  struct shrinker shrinker = {.trials = trials};
  begin(&shrinker, original);
  for (size_t i = 0; i < COUNT_OF(ROUNDS) && trials_spent(trials) < 1; i++) {
    size_t fault_count = json_array_size(shrinker_faults(&shrinker));
    if (ROUNDS[i].tries == 0 && fault_count <= FEW_FAULTS)
      break;
    shrink_faults(&shrinker, ROUNDS[i].luck, i == 0 ? FIRST_FAULTS_SHARE : 1);
    if (ROUNDS[i].tries > 0)
      shrink_rest(&shrinker, ROUNDS[i].tries, 1);
    else if (json_array_size(shrinker_faults(&shrinker)) < fault_count)
      shrink_rest(&shrinker, ROUNDS[0].tries, 1);
  }
  return shrinker.best;
}
