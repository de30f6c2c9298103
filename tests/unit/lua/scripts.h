/* Runs scripts, named test.lua, that find `sim` and `faults` already required. */
#pragma once

#include "lua/scenario.h"
#include "tests/unit/test.h"

struct script_result {
  struct scenario_source *source;
  struct scenario_run *run;
  struct buffer printed; /* a line a print() */
};

/* `options` may leave out the source, and then `text` is run. */
struct script_result *run_script(const char *text, struct scenario_options options);
void script_result_free(struct script_result *result);

/* Frees the result. `cause` is a part of the error, or of "CHECKER: MESSAGE". */
void assert_result(struct script_result *result, enum scenario_verdict verdict, const char *cause);

#define SEED(number) ((struct scenario_options){.seed = (number)})
#define ASSERT_PASSES(text) assert_result(run_script(text, SEED(1)), SCENARIO_PASS, "")
#define ASSERT_FAILS(text, cause) assert_result(run_script(text, SEED(1)), SCENARIO_FAIL, cause)
#define ASSERT_ERROR(text, cause) assert_result(run_script(text, SEED(1)), SCENARIO_ERROR, cause)
