/* All that reached a served run from real clients. With the scenario and the seed, it decides the
 * run, so a replay needs no application. */
#pragma once

#include "broker/base/buffer.h"
#include "broker/base/memory.h"

/* What a real port stands for. */
struct outside_address {
  int32_t cluster; /* its position in the world, or OUTSIDE_SWITCH */
  int32_t broker;  /* its id, or OUTSIDE_ANY_BROKER */
};

enum { OUTSIDE_SWITCH = -1, OUTSIDE_ANY_BROKER = 0 };

enum outside_input_kind {
  OUTSIDE_CONNECT,
  OUTSIDE_REQUEST,
  OUTSIDE_CLOSE,
  OUTSIDE_INTERRUPT, /* the scenario is to skip to its end */
};

struct outside_input {
  int64_t time_us;
  enum outside_input_kind kind;
  uint32_t connection;            /* from 1, in the order of their OUTSIDE_CONNECT */
  struct outside_address address; /* of an OUTSIDE_CONNECT */
  struct bytes frame;             /* of an OUTSIDE_REQUEST, with its size prefix; owned */
};

struct outside_inputs {
  /* What the simulated wall clocks show at time 0, since real clients stamp the real time. */
  int64_t start_wall_ms;
  VECTOR(struct outside_input) list; /* by time */
};

/* Copies the input's frame. */
void outside_inputs_add(struct outside_inputs *inputs, struct outside_input input);

/* Takes NULL too. */
void outside_inputs_free(struct outside_inputs *inputs);
