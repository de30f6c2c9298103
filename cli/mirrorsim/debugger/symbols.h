/* The names of this program's own functions. */
#pragma once

#include "sim/world/stepping.h"

/* Appends such as ": on_heartbeat() in lifecycle.c", or nothing if the program was stripped. */
void symbol_describe(any_function function, struct buffer *text);
