/* What the producers of a run got from each cluster, over time. */
#pragma once

#include "lua/scenario.h"
#include "reports/json.h"

/* {interval, clusters: [{name, records, mean, worst}]}: in each interval, the records that were
 * acknowledged, and the seconds that their batches waited for that, or null. */
json_t *traffic_json(const struct scenario_run *run);
