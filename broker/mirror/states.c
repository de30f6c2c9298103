#include "broker/mirror/states.h"

#define FROM(state) (1U << (MIRROR_##state + 1))

static const struct state_entry {
  const char *name;
  enum mirror_state state;
  unsigned entered_from;
} STATES[] = {
    {"UNKNOWN", MIRROR_UNKNOWN, 0},
    {"LOG_ALIGNMENT", MIRROR_LOG_ALIGNMENT, FROM(UNKNOWN) | FROM(FAILED)},
    {"EPOCH_FENCING", MIRROR_EPOCH_FENCING, FROM(LOG_ALIGNMENT) | FROM(MIRRORING) | FROM(FAILED)},
    {"MIRRORING", MIRROR_MIRRORING, FROM(EPOCH_FENCING) | FROM(FAILED)},
    {"STOPPING", MIRROR_STOPPING, ~0U},
    {"STOPPED", MIRROR_STOPPED, FROM(STOPPING)},
    {"FAILED", MIRROR_FAILED, FROM(LOG_ALIGNMENT) | FROM(EPOCH_FENCING) | FROM(MIRRORING)},
};

static const struct state_entry *find(int state) {
  for (size_t i = 0; i < COUNT_OF(STATES); i++)
    if (STATES[i].state == state)
      return &STATES[i];
  return &STATES[0];
}

const char *mirror_state_name(int state) {
  return find(state)->name;
}

bool mirror_state_may_enter(int from, int to) {
  return from == to || (find(to)->entered_from >> (find(from)->state + 1) & 1);
}
