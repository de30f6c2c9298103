#include "broker/base/assert.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((weak)) _Noreturn void assertion_failed(const char *file, int line,
                                                      const char *condition) {
  (void)fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
  abort();
}
