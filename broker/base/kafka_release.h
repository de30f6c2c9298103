/* Older releases of Apache Kafka, whose APIs a listener can be limited to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KAFKA_RELEASE_NAMES "2.0, 2.1, 2.8 or 3.9"

enum kafka_release { KAFKA_CURRENT, KAFKA_2_0, KAFKA_2_1, KAFKA_2_8, KAFKA_3_9 };

/* NULL names the current one. False if the name is not among KAFKA_RELEASE_NAMES. */
bool kafka_release_parse(const char *name, enum kafka_release *release);

/* The highest version of the API that the release's brokers served to clients, or -1 if they lacked
 * it. The current release sets no limit. */
int16_t kafka_release_max_version(enum kafka_release release, int16_t api_key);

static inline bool kafka_release_has_topic_ids(enum kafka_release release) {
  return release == KAFKA_CURRENT || release >= KAFKA_2_8;
}
