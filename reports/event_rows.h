/* A run's trace as rows for its page, thinned to a size that a browser handles well. */
#pragma once

#include "lua/scenario.h"
#include "reports/json.h"

/* Sets "rows", "places", "last_place" and "thinning"; page/model.js has their form. */
void event_rows_add(json_t *recording, const struct scenario_run *run);

json_t *event_fields(const struct event *event);
