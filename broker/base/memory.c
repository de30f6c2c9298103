#include "broker/base/memory.h"

#include <string.h>

#include "broker/base/assert.h"

static void *checked(void *memory) {
  if (!memory)
    assertion_failed(__FILE__, __LINE__, "out of memory");
  return memory;
}

void *memory_allocate(size_t size) {
  return checked(malloc(max_size(size, 1)));
}

void *memory_zeroed(size_t count, size_t size) {
  return checked(calloc(max_size(count, 1), max_size(size, 1)));
}

void *memory_resize(void *memory, size_t count, size_t size) {
  size_t total;
  ASSERT(!__builtin_mul_overflow(count, size, &total));
  return memory ? checked(realloc(memory, max_size(total, 1))) : memory_allocate(total);
}

void *memory_duplicate(const void *memory, size_t size) {
  void *copy = memory_allocate(size);
  if (size > 0)
    memcpy(copy, memory, size);
  return copy;
}

void *vector_grow(void *items, size_t *capacity, size_t item_size) {
  *capacity = max_size(*capacity * 2, 4);
  return memory_resize(items, *capacity, item_size);
}
