/* Heap allocation that aborts on failure. Everything here is released with free(). */
#pragma once

#include <stdlib.h>

#include "broker/base/util.h"

__attribute__((returns_nonnull)) void *memory_allocate(size_t size);
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_duplicate(const void *memory, size_t size);

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed((size_t)(count), sizeof(type)))

/* A growable array. A zeroed one is empty; free(vector.items) releases it. */
#define VECTOR(type)                                                                               \
  struct {                                                                                         \
    type *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }

/* Adds one uninitialised item and returns its address. Older addresses become invalid. */
#define VECTOR_PUSH(vector)                                                                        \
  ((vector)->count == (vector)->capacity                                                           \
       ? (void)((vector)->items =                                                                  \
                    vector_grow((vector)->items, &(vector)->capacity, sizeof(*(vector)->items)))   \
       : (void)0,                                                                                  \
   &(vector)->items[(vector)->count++])

__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t item_size);
