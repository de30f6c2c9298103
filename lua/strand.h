/* A strand is the script itself, a task that it spawns, or all the calls of one reaction. It is
 * named by its lineage alone, and its random draws and its faults' keys follow from that name. So
 * what one strand does, or no longer does, leaves the others as they were. */
#pragma once

#include "sim/world/random.h"

struct strand {
  uint64_t name;
  uint32_t family; /* of its faults: one for a task and all its reactions; 0 for the script */
  uint32_t child_count;
  uint32_t fault_count;
  bool is_typed; /* at the debugger's prompt, or begun by such a strand */
  struct random_stream random;
};

static inline struct strand strand_first(uint64_t seed) {
  return (struct strand){.random = random_stream_of(seed, "script")};
}

static inline struct strand strand_child(struct strand *parent, uint64_t seed, bool is_task) {
  uint64_t name = random_mix(parent->name, 2 * (uint64_t)++parent->child_count);
  return (struct strand){.name = name,
                         .is_typed = parent->is_typed,
                         .family = is_task ? (uint32_t)name : parent->family,
                         .random = {random_mix(name, seed)}};
}

static inline uint32_t strand_next_fault_key(struct strand *strand) {
  return (uint32_t)random_mix(strand->name, 2 * (uint64_t)++strand->fault_count + 1);
}
