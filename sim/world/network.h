/* The simulated network: links between sites, and blocks that stall traffic. */
#pragma once

#include "sim/world/node.h"

struct link_settings {
  int64_t latency_us;       /* one way */
  int64_t jitter_us;        /* up to this much more */
  int64_t bytes_per_second; /* shared by the link's connections, in each direction */
};

/* What holds between two sites until it is set. A site's link to itself joins its own nodes. */
struct link_settings network_link(struct world *world, const char *site, const char *other_site);

/* Sets both directions, also for open connections. The bandwidth must be positive. */
void network_set_link(struct world *world, const char *site, const char *other_site,
                      struct link_settings settings);

/* Which traffic a block stalls. All that follows it on its connection waits behind it. */
enum block_effect {
  BLOCK_STALLS,
  BLOCK_SLOWS,
  /* These two act on messages as they are sent, and need an `api_key`. */
  BLOCK_DELAYS,
  BLOCK_DROPS_RESPONSES, /* which go from `to` to `from`; it resets the connection instead */
};

/* What comes on top of the link's own settings. */
struct slowness {
  int64_t latency_us;
  int64_t bytes_per_second; /* in each direction; 0 for no limit */
  double loss; /* the chance of each attempt to send a segment to fail, which delays it */
};

struct block_spec {
  struct sim_nodes from; /* copied */
  struct sim_nodes to;   /* copied */
  bool to_all_others;    /* in place of `to`: every node outside `from`, later ones too */
  bool one_way;
  /* With a port, only requests of `api_key` to that port, even those of a node to itself. */
  uint16_t port;
  int16_t api_key;
  bool on_any_port; /* in place of `port` */
  bool from_anyone; /* in place of `from`, and later nodes too */
  bool to_anyone;
  /* It lets all but the first so many pass: connections if it stalls, else messages. 0 for all. */
  size_t max_count;
  enum block_effect effect;
  int64_t delay_us;
  struct slowness slowness;
  struct random_stream random; /* for its losses */
  uint64_t *hits; /* optional: counts each time that it stalls, slows, delays or drops something */
};

struct network_block;

/* What it stalls is not lost, and arrives once no block is in its way. The world frees the blocks
 * that are left at its end. */
struct network_block *network_block(struct world *world, const struct block_spec *spec);
void network_unblock(struct world *world, struct network_block *block);
