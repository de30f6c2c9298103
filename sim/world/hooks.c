/* Probes, perturbations, stalled replicas and the planted bug. */
#include "sim/world/internal.h"

/* The ends of the section that ENV_PROBE fills. Weak, as a program may have no probe at all. */
extern const char probes_start[] __asm__("__start_env_probes") __attribute__((weak));
extern const char probes_stop[] __asm__("__stop_env_probes") __attribute__((weak));

/* A run perturbs one chance in this many. Some runs do not, since calm finds its own bugs. */
static const uint64_t PERTURBATION_ODDS[] = {0, 5000, 1500, 400};

static size_t probe_index(const char *name) {
  return ((uintptr_t)name - (uintptr_t)probes_start) / PROBE_NAME_BYTES;
}

void hooks_start(struct world *world, const struct world_options *options) {
  world->planted_bug = text_copy(options->planted_bug);
  world->probe_hits = NEW_ARRAY(uint64_t, probe_index(probes_stop) + 1);
  struct random_stream random = world_random_stream(world, "perturbation rate");
  uint64_t odds = PERTURBATION_ODDS[random_below(&random, COUNT_OF(PERTURBATION_ODDS))];
  if (odds > 0 && !options->no_perturbations)
    world->perturbation_threshold = UINT64_MAX / odds;
}

void hooks_free(struct world *world) {
  free(world->planted_bug);
  free(world->probe_hits);
}

void hook_probe(struct env *env, const char *name) {
  machine_of_env(env)->node.world->probe_hits[probe_index(name)]++;
}

bool hook_perturb(struct env *env, const char *name) {
  struct machine *machine = machine_of_env(env);
  return random_next(&machine->perturbation_random) < machine->node.world->perturbation_threshold;
}

bool hook_planted_bug(struct env *env, const char *name) {
  const char *planted = machine_of_env(env)->node.world->planted_bug;
  return planted && strcmp(planted, name) == 0;
}

void sim_node_stall(struct sim_node *node, struct replica_stall *stall) {
  LL_PREPEND(machine_of(node)->stalls, stall);
}

void sim_node_unstall(struct sim_node *node, struct replica_stall *stall) {
  LL_DELETE(machine_of(node)->stalls, stall);
}

bool hook_stalls_replica(struct env *env, const char *topic, int32_t partition) {
  for (const struct replica_stall *stall = machine_of_env(env)->stalls; stall; stall = stall->next)
    if (stall->partition == partition && text_equal(stall->topic, topic))
      return true;
  return false;
}

static int compare_probes(const void *a, const void *b) {
  return strcmp(((const struct probe_count *)a)->name, ((const struct probe_count *)b)->name);
}

struct probe_count *world_probe_counts(const struct world *world, size_t *count) {
  size_t places = probe_index(probes_stop);
  struct probe_count *probes = NEW_ARRAY(struct probe_count, places + 1);
  for (size_t i = 0; i < places; i++)
    probes[i] = (struct probe_count){probes_start + i * PROBE_NAME_BYTES, world->probe_hits[i]};
  qsort(probes, places, sizeof *probes, compare_probes);
  /* Several places may share a name. */
  *count = 0;
  for (size_t i = 0; i < places; i++) {
    if (*count > 0 && text_equal(probes[*count - 1].name, probes[i].name))
      probes[*count - 1].hits += probes[i].hits;
    else
      probes[(*count)++] = probes[i];
  }
  return probes;
}
