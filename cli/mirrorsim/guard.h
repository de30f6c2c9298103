/* Surviving an assertion, a crash or a hang in simulated code, long enough to report it. */
#pragma once

#include "sim/world/node.h"

/* Why guarded code did not return. From then on the heap is suspect: free nothing that the code
 * touched, report, and end the process with _exit(). */
struct breakdown {
  const char *checker; /* "assertion", "crash", "hang" or "leak" */
  char message[600];
};

struct guarded_call {
  void (*function)(void *context);
  void *context;
  const struct world *world; /* NULL while it is being freed */
  double hang_seconds;       /* of CPU time without another event */
};

/* NULL if the function returned. After a first call, a fatal signal outside any guarded call
 * ends the process with EXIT_FAILED. */
const struct breakdown *guard_call(const struct guarded_call *call);

/* NULL unless this is a sanitized build and memory has leaked. */
const struct breakdown *guard_find_leaks(void);
