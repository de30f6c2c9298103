#include "faults/group.h"

#include "faults/internal.h"

struct members {
  struct fault **items;
  size_t count, capacity;
};

static void heal(struct fault *group) {
  const struct members *members = group->state;
  for (size_t i = 0; i < members->count; i++)
    fault_heal(members->items[i]);
}

static void release(void *state) {
  struct members *members = state;
  free(members->items);
  free(members);
}

static const struct fault_family GROUP = {heal, release};

struct fault *fault_group_create(struct faults *faults) {
  struct fault *group = fault_create_handle(faults);
  group->family = &GROUP;
  group->state = NEW(struct members);
  return group;
}

void fault_group_add(struct fault *group, struct fault *member) {
  ASSERT(group->family == &GROUP);
  struct members *members = group->state;
  if (group->is_active)
    *VECTOR_PUSH(members) = member;
  else
    fault_heal(member);
}
