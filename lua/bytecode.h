/* Compiles each Lua text once in a process, since a sweep loads the same ones for every seed. */
#pragma once

#include "broker/base/bytes.h"

/* The compiled chunk, which lasts as long as the process; null if the text does not compile. */
struct bytes bytecode_of(const char *chunk_name, struct bytes text);
