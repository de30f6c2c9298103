/* Samples the lag of every mirror and consumer group for the chart. It only looks, so the digest
 * stays as it is. However long the run, it keeps a bounded number of points, each the worst lag of
 * its interval. */
#pragma once

#include "lua/scenario.h"
#include "reports/json.h"

struct sampler;

/* Free it before the run. */
struct sampler *sampler_start(const struct scenario_run *run);
void sampler_free(struct sampler *sampler);

/* {interval, total, series: [{kind, name, records, seconds}]}, with the first 50 of each kind out
 * of `total`. Point i covers the interval that ends at (i + 1) * interval, and is null where the
 * mirror or group was not running. */
json_t *sampler_json(const struct sampler *sampler);
