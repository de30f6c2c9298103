/* What happened in a run, as the data that the report's scripts draw. page/model.js has its form.
 * Recording only looks, so the digest stays as it is. */
#pragma once

#include "reports/replay.h"

struct recorder;

/* The run must have a trace, and not have begun. Free the recorder before the run. */
struct recorder *recorder_start(const struct scenario_run *run);
void recorder_free(struct recorder *recorder);

json_t *recording_json(struct recorder *recorder, const struct scenario_source *source);
