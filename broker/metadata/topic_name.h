/* Which names a topic may have, and those that the cluster keeps for itself. */
#pragma once

#include "broker/base/error.h"
#include "broker/base/uuid.h"

#define METADATA_TOPIC "__cluster_metadata"
#define METADATA_TOPIC_ID ((struct uuid){{[15] = 1}})
#define OFFSETS_TOPIC "__consumer_offsets"
#define TRANSACTION_STATE_TOPIC "__transaction_state"
#define MIRROR_STATE_TOPIC "__mirror_state"

bool topic_is_internal(const char *name);

/* The partition of an internal topic that holds a coordinator's key, as Kafka picks it. */
int32_t topic_partition_of_key(const char *key, int32_t partition_count);

/* Kafka's rules. Fails with ERR_INVALID_TOPIC_EXCEPTION. */
error_code topic_name_check(const char *name, struct error *error);

/* The name as Kafka's metrics show it, with '_' for each '.'. On the heap. */
char *topic_metric_name(const char *name);
