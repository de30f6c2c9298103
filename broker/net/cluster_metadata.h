/* A cluster client's copy of the latest Metadata response, sorted for look-ups. A zeroed one is
 * empty. */
#pragma once

#include "broker/base/address.h"
#include "broker/wire/messages/cluster.h"

struct cluster_metadata {
  struct metadata_response *response; /* NULL before the first */
  struct arena arena;
};

void cluster_metadata_free(struct cluster_metadata *metadata);

/* Replaces the copy, but keeps each partition that it knows in a later leader epoch. */
void cluster_metadata_update(struct cluster_metadata *metadata,
                             const struct metadata_response *response);

/* These give NULL or false for what is not known. */
const struct metadata_response_topic *
cluster_metadata_topic(const struct cluster_metadata *metadata, const char *name);
const struct metadata_response_partition *
cluster_metadata_partition(const struct metadata_response_topic *topic, int32_t index);
bool cluster_metadata_address(const struct cluster_metadata *metadata, int32_t broker,
                              struct address *address);
