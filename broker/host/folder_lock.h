/* Keeps two brokers out of one data folder, by a lock on its file ".lock", as Kafka does. */
#pragma once

#include "broker/base/env.h"

/* Makes the folder if need be. Returns a descriptor that holds the lock until it is closed or the
 * process ends, however that happens; or -1 with `error` set. */
int folder_lock(struct env *env, const char *folder, struct error *error);
