/* Gauges of the partitions that this broker hosts. */
#pragma once

#include "broker/base/metrics.h"
#include "broker/replica/replicas.h"

void replicas_measure(const struct replicas *replicas, struct metrics *metrics);
