/* The "outside" of a served run's replay.json: what real clients sent, and when. */
#pragma once

#include "reports/json.h"
#include "sim/outside/inputs.h"

json_t *json_of_outside(const struct outside_inputs *inputs);

/* Fills zeroed inputs. Returns what is wrong, or NULL. */
const char *json_to_outside(const json_t *value, struct outside_inputs *inputs);

uint64_t outside_checksum(const struct outside_inputs *inputs);
