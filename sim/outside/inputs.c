#include "sim/outside/inputs.h"

void outside_inputs_add(struct outside_inputs *inputs, struct outside_input input) {
  input.frame.data = input.frame.size ? memory_duplicate(input.frame.data, input.frame.size) : NULL;
  *VECTOR_PUSH(&inputs->list) = input;
}

void outside_inputs_free(struct outside_inputs *inputs) {
  if (!inputs)
    return;
  for (size_t i = 0; i < inputs->list.count; i++)
    free((void *)inputs->list.items[i].frame.data);
  free(inputs->list.items);
  free(inputs);
}
