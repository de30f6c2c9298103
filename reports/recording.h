/* What happened in a run, as the data that the report's scripts draw. page/model.js has its form.
 */
#pragma once

#include "reports/sampler.h"

/* The run must have a trace. */
json_t *recording_json(const struct scenario_run *run, const struct sampler *sampler);
