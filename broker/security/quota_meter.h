/* Holds clients to the quotas in the image. Each node counts by itself, as in Kafka. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/net/meter.h"

/* The arguments must outlive it. */
struct meter *quota_meter_new(struct env *env, const struct broker_config *config,
                              const struct image *image);
void quota_meter_free(struct meter *meter);
