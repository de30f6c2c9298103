/* replay.json: all that decides a run, and the digest that came of it. */
#pragma once

#include "lua/scenario.h"
#include "reports/json.h"

/* Of result.json, summary.json and replay.json. It rises when a field changes its meaning. */
enum { REPORT_FORMAT = 1 };

struct id_list {
  uint32_t *items;
  size_t count, capacity;
};

/* All that decides a run. A zeroed one is empty. */
struct run_inputs {
  struct scenario_source *source;
  uint64_t seed;
  struct properties overrides;
  const char *bug; /* static, or NULL */
  struct id_list skipped_faults;
  struct id_list skipped_clients;
};

void run_inputs_free(struct run_inputs *inputs);

/* What --set gave, as an object. */
json_t *json_of_overrides(const struct properties *overrides);

/* The faults injected so far, as an array. */
json_t *fault_schedule(const struct faults *faults);

/* Takes `schedule` over. */
json_t *replay_create(const struct run_inputs *inputs, const json_t *result, json_t *schedule);

struct replay {
  struct run_inputs inputs;
  char *version; /* of the program that wrote it */
  char *digest;
};

/* Fills a zeroed `replay`, which the caller frees even after an error. */
error_code replay_read(const char *path, struct replay *replay, struct error *error);
void replay_free(struct replay *replay);
