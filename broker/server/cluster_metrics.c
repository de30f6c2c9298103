#include "broker/server/cluster_metrics.h"

#include "broker/metadata/holds.h"

static void measure_brokers(const struct image *image, struct metrics *metrics) {
  int64_t fenced = 0;
  HASH_EACH (const struct image_broker, broker, image->brokers)
    fenced += broker->fenced;
  metrics_family(metrics, "cluster_brokers", "Registered brokers.");
  metrics_sample(metrics, METRIC_LABELS({"state", "live"}), HASH_COUNT(image->brokers) - fenced);
  metrics_sample(metrics, METRIC_LABELS({"state", "fenced"}), fenced);
}

static void measure_topics(const struct image *image, struct metrics *metrics) {
  int64_t partitions = 0, offline = 0;
  HASH_EACH (const struct image_topic, topic, image->topics) {
    partitions += topic->partition_count;
    for (int32_t i = 0; i < topic->partition_count; i++)
      offline += topic->partitions[i].leader == NO_NODE;
  }
  metrics_single(metrics, "cluster_topics", "Topics in the cluster.", HASH_COUNT(image->topics));
  metrics_single(metrics, "cluster_partitions", "Partitions in the cluster.", partitions);
  metrics_single(metrics, "cluster_offline_partitions", "Partitions with no leader.", offline);
}

static void measure_holds(const struct image *image, struct metrics *metrics) {
  int64_t counts[HOLD_SYNC_DEGRADE + 1] = {0};
  HASH_EACH (const struct image_topic, topic, image->topics)
    for (size_t i = 0; i < topic->holds.count; i++)
      counts[topic->holds.items[i].kind] += !topic->holds.items[i].is_released;
  metrics_family(metrics, "cluster_holds", "Holds of other clusters' mirrors on topics here.");
  for (enum hold_kind kind = HOLD_FENCE; kind <= HOLD_SYNC_DEGRADE; kind++)
    metrics_sample(metrics, METRIC_LABELS({"kind", hold_kind_name(kind)}), counts[kind]);
}

void cluster_measure(const struct quorum *quorum, struct metrics *metrics) {
  const struct image *image = quorum_image(quorum);
  metrics_single(metrics, "quorum_leader", "The metadata quorum's leader, or -1.",
                 quorum_leader(quorum));
  metrics_single(metrics, "quorum_epoch", "The metadata quorum's epoch.", quorum_epoch(quorum));
  metrics_single(metrics, "metadata_offset", "The offset below which metadata is applied.",
                 image->end_offset);
  measure_brokers(image, metrics);
  measure_topics(image, metrics);
  measure_holds(image, metrics);
}
