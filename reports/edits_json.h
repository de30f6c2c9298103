/* A run's edits, as "edits" in replay.json. */
#pragma once

#include "lua/edits.h"
#include "reports/json.h"

/* An object that holds only what is edited. */
json_t *json_of_edits(const struct run_edits *edits);

/* Fills zeroed edits, which the caller frees in any case. Returns what is wrong, or NULL. */
const char *json_to_edits(json_t *object, struct run_edits *edits);
