/* The cluster's features (KIP-584). They are fixed: each is finalized at its highest level. */
#pragma once

#include "broker/wire/messages/cluster.h"

/* Adds them to an answer to ApiVersions. */
void features_describe(struct api_versions_response *response, int16_t version,
                       struct arena *arena);
