/* Gauges of the groups that this broker coordinates. */
#pragma once

#include "broker/base/metrics.h"
#include "broker/group/groups.h"

void groups_measure(const struct groups *groups, struct metrics *metrics);
