/* Gauges of the whole cluster, as this node's metadata has it. */
#pragma once

#include "broker/base/metrics.h"
#include "broker/quorum/quorum.h"

void cluster_measure(const struct quorum *quorum, struct metrics *metrics);
