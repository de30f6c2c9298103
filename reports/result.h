/* result.json: how a run ended. It outlives the run, and the other reports are made from it. */
#pragma once

#include "reports/replay.h"
#include "sim/check/checks.h"

/* The result of a run in which nothing has happened. `command` reproduces it, and may be NULL. */
json_t *result_create(const struct run_inputs *inputs, const char *command);

/* Takes in the run as it stands, finished or not. */
void result_take_run(json_t *result, const struct scenario_run *run, double cpu_seconds);

/* Adds a failure that the checkers cannot see, such as a crash, and makes the verdict "fail". */
void result_add_violation(json_t *result, const struct violation *violation);

/* Fails a run with a "determinism" violation if a second run of its inputs went otherwise. */
void result_audit(json_t *result, const json_t *again);

/* Adds how a replay compares with the run that it repeats. */
void result_compare(json_t *result, const struct replay *replay);

/* Adds one kind's counts to the "fault_kinds" of a result or a summary. */
void fault_kinds_add(json_t *kinds, const char *kind, const json_t *counts);

enum scenario_verdict result_verdict(const json_t *result);
