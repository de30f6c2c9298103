/* This node's replica of the metadata log, as voter or observer, and the image that its committed
 * records build. This is the view for a broker's parts; the controller also has leadership.h.
 *
 * A node is assembled in this order, and freed in the reverse:
 *
 *   data_folder_open, quorum_new
 *   controller_new                       on a controller
 *   broker_lifecycle_new, forwarder_new, topic_creator_new, producer_ids_new       on a broker
 *
 * Watchers are called in the order in which they were added, so other parts come after these.
 * A controller's listener takes controller_routes and quorum_routes, and serves from the start.
 * A listener that serves both roles takes controller_routes first and quorum_routes last. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/net/client.h"
#include "broker/net/request.h"

struct data_folder;
struct quorum;

/* Recovers the log and loads the newest snapshot, blocking. NULL on an error. The image then lags
 * until a leader has said what is committed. The arguments must outlive the quorum. Nothing is
 * needed at shutdown: the log is synced as it is written. */
struct quorum *quorum_new(struct env *env, const struct broker_config *config,
                          struct data_folder *folder, struct error *error);

/* This and the other functions that free a node's parts ignore NULL. */
void quorum_free(struct quorum *quorum);

/* What replicas of the metadata log ask each other. Their part is the quorum. */
extern const struct route quorum_routes[];

/* Committed metadata. The pointer is the same for the quorum's whole life. */
const struct image *quorum_image(const struct quorum *quorum);

/* Whether, at some time since this node started, the image held all that was committed. */
bool quorum_has_caught_up(const struct quorum *quorum);

/* NO_NODE if none is known. */
int32_t quorum_leader(const struct quorum *quorum);

int32_t quorum_epoch(const struct quorum *quorum);

/* On the leader: resigns, and has the others elect a successor at once. `done` runs when one is
 * known, or after an election's timeout. False, with no call, if it has nothing to pass on. */
bool quorum_retire(struct quorum *quorum, void (*done)(void *context), void *context);

struct metadata_record;

/* A watcher in its owner's memory. Any callback may be NULL, and may remove any watcher. */
struct quorum_watcher {
  /* Once for each run of committed batches, and for each snapshot from the leader. */
  void (*on_image)(void *context, const struct image_changes *changes);
  /* The leader or the epoch changed. */
  void (*on_leader)(void *context);
  /* On the leader, just before a record whose commit it may be the first to learn of is applied.
   * Every record is told on some node; a leader's last batch may be told again by the next. */
  void (*on_decided)(void *context, const struct metadata_record *record);
  void *context;
  struct quorum_watcher *prev, *next;
};

void quorum_watch(struct quorum *quorum, struct quorum_watcher *watcher);
void quorum_unwatch(struct quorum *quorum, struct quorum_watcher *watcher);

/* Requests to the active controller, over a connection of their own. */
struct controller_channel;

struct controller_channel *controller_channel_new(struct env *env, struct quorum *quorum,
                                                  const char *client_id);
void controller_channel_free(struct controller_channel *channel);

/* Makes one attempt, as client_send() does. It fails with ERR_NOT_CONTROLLER if no leader is known,
 * and with ERR_NETWORK_EXCEPTION as soon as the leader changes. */
void controller_channel_send(struct controller_channel *channel, const struct exchange *exchange,
                             struct call *call);
