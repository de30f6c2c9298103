/* Assertions that stay on in release builds. They guard our own logic, never outside input. */
#pragma once

/* Prints the failure and aborts. The definition is weak, so that a program can report it in its
 * own way. */
_Noreturn void assertion_failed(const char *file, int line, const char *condition);

#define ASSERT(condition)                                                                          \
  (__builtin_expect(!!(condition), 1) ? (void)0 : assertion_failed(__FILE__, __LINE__, #condition))

#define UNREACHABLE() assertion_failed(__FILE__, __LINE__, "unreachable")
