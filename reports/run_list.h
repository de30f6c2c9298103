/* runs.jsonl: a line for each run of a sweep. Percentiles cannot be merged, so shards keep these.
 */
#pragma once

#include "reports/summary.h"

/* The summary must be finished. */
void run_list_render(const struct summary *summary, struct buffer *text);

/* Adds the file's runs to `summary`, which has their scenarios. `shard` is the summary.json that
 * was written with the file. */
error_code run_list_read(const char *path, const json_t *shard, struct summary *summary,
                         struct error *error);
