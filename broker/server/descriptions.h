/* What a broker tells clients from its image: Metadata and DescribeConfigs. */
#pragma once

#include "broker/controller/topic_creator.h"

/* All borrowed. */
struct descriptions {
  const struct broker_config *config;
  const struct quorum *quorum;
  struct topic_creator *topic_creator;
};

/* Their part is a struct descriptions. */
void handle_metadata(void *part, struct request *request);
void handle_describe_configs(void *part, struct request *request);
