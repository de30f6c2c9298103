/* A resume or recovery is answered before the partitions have met their source again. */
#pragma once

#include "broker/base/arena.h"
#include "broker/wire/messages/mirror.h"
#include "cli/kafka-cluster-mirrors/options.h"

/* Watches the topics for a few seconds, until they fetch. One that has a FAILED partition then gets
 * an error in its outcome, and one that is on its way a note on stderr. It tells nothing if the
 * user may not describe the mirror. */
void watch_aftermath(const struct options *options, struct topic_outcome *topics, int32_t count,
                     struct arena *arena);
