/* verify-true: holds a verification's verdict against the two clusters' ledgers. */
#pragma once

#include "sim/check/model.h"

/* For any broker's event. */
void verify_true_on_event(struct checks *checks, const struct sim_node *node,
                          const struct event *event);
