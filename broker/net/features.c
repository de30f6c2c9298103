#include "broker/net/features.h"

/* Older clients cannot parse a feature whose lowest level is 0 (KAFKA-17011). */
enum { FIRST_VERSION_WITH_LEVEL_ZERO = 4 };

static const struct api_versions_response_supported_feature FEATURES[] = {
    {"metadata.version", 7, 29}, /* Kafka's tools know 29 as 4.2-IV1 */
    {"transaction.version", 0, 2},
    {"group.version", 0, 1},
    {"eligible.leader.replicas.version", 0, 1},
};

void features_describe(struct api_versions_response *response, int16_t version,
                       struct arena *arena) {
  size_t count = sizeof FEATURES / sizeof *FEATURES;
  response->supported_features = WIRE_NEW(arena, api_versions_response_supported_feature, count);
  response->finalized_features = WIRE_NEW(arena, api_versions_response_finalized_feature, count);
  response->finalized_features_epoch = 0;
  for (size_t i = 0; i < count; i++) {
    int16_t level = FEATURES[i].max_version;
    response->finalized_features[response->finalized_features_count++] =
        (struct api_versions_response_finalized_feature){FEATURES[i].name, level, level};
    if (FEATURES[i].min_version > 0 || version >= FIRST_VERSION_WITH_LEVEL_ZERO)
      response->supported_features[response->supported_features_count++] = FEATURES[i];
  }
}
