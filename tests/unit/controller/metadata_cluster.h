/* A simulated cluster whose nodes run the quorum, the controller and a broker's side of it, but
 * host no partitions. It notes what they report, and compares their images at equal offsets. */
#pragma once

#include "broker/controller/lifecycle.h"
#include "broker/wire/messages/cluster.h"
#include "sim/world/cluster.h"
#include "sim/world/observer.h"

struct metadata_cluster {
  struct world *world;
  struct sim_cluster *cluster;
  struct sim_node *client; /* a bare env to send from */
  struct arena arena;      /* responses, kept until the end */

  uint64_t event_counts[EVENT_TYPE_COUNT];
  char problem[400]; /* the first fatal event or disagreement; empty if none */
  struct world_observer observer;
  VECTOR(uint32_t) digests; /* of the image by its end offset; 0 until seen */
};

struct metadata_cluster_spec {
  uint64_t seed;
  int32_t brokers;
  int32_t controllers; /* dedicated */
  const char *config;  /* as in a .properties file; may be NULL */
  const char *planted_bug;
};

/* Returns once every broker is unfenced. */
struct metadata_cluster *metadata_cluster_start(struct metadata_cluster_spec spec);
void metadata_cluster_free(struct metadata_cluster *cluster);

/* Whether, within the time, all nodes are up with the same image and all brokers unfenced. */
bool metadata_cluster_settle(struct metadata_cluster *cluster, int64_t timeout_us);

/* The node that leads the latest epoch, or NULL. */
struct sim_node *metadata_cluster_leader(const struct metadata_cluster *cluster);

/* Both need a node that is up. */
const struct image *metadata_node_image(const struct sim_node *node);
int64_t metadata_node_epoch(const struct sim_node *node);

/* Runs the world until the response, or NULL after a failure. */
const void *metadata_cluster_ask(struct metadata_cluster *cluster, const struct sim_node *node,
                                 uint16_t port, const struct wire_api *api, const void *request);

/* Through broker 1. The result is that of the one topic. */
const struct create_topics_response_topic *
metadata_cluster_create(struct metadata_cluster *cluster, struct create_topics_request_topic topic);

uint64_t metadata_cluster_probe_hits(const struct metadata_cluster *cluster, const char *name);
