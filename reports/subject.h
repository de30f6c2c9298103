/* What a violation is about, read from its message. The checkers name a partition as
 * "CLUSTER TOPIC-N" and offsets mostly as "offset N" or "offsets N to M", and so may a scenario. */
#pragma once

#include "lua/scenario.h"
#include "reports/json.h"

/* It borrows from the run that it was read in. */
struct subject {
  size_t violation; /* its index in the result */
  uint64_t event_number;
  const char *cluster; /* NULL with the topic */
  const char *topic;   /* NULL if it names no partition */
  int32_t partition;
  int64_t first_offset, last_offset; /* -1 if it names none */
  const char *group;                 /* or NULL */
  const char *node;                  /* or NULL */
  bool is_about_transactions;
};

enum { MAX_SUBJECTS = 3 };

/* Those of the result's first violations that differ in checker or partition. Returns how many. */
size_t subjects_of_result(const struct scenario_run *run, const json_t *result,
                          struct subject subjects[MAX_SUBJECTS]);

/* Whether one of the run's violations names the partition, in any cluster. */
bool subject_is_of_violation(const struct scenario_run *run, const char *topic, int32_t partition);

/* Whether this is the subject's partition, or its namesake in a cluster that may mirror it. */
bool subject_covers(const struct subject *subject, const char *cluster, const char *topic,
                    int32_t partition);
