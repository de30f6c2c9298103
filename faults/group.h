/* Faults that end together. A group is a handle with no id, and no part of the schedule. */
#pragma once

#include "faults/faults.h"

/* Healing it heals its members, in the order in which they were added. */
struct fault *fault_group_create(struct faults *faults);

/* The member may be a group. It is healed at once if the group has been. */
void fault_group_add(struct fault *group, struct fault *member);
