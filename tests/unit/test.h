/* What every unit test includes: cmocka, and seeded randomness for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Advances `*seed` and returns 64 random bits. */
uint64_t test_random(uint64_t *seed);

/* From `low` to `high`, both included. */
int64_t test_between(uint64_t *seed, int64_t low, int64_t high);
