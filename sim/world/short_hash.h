/* XXH3 for inputs of the size of most messages, on which the shared library spends a third of its
 * instructions getting ready. */
#pragma once

#include "broker/base/bytes.h"

enum { SHORT_HASH_BYTES = 1024 };

/* On x86-64 it needs AVX2. */
uint64_t short_hash(struct bytes bytes);
