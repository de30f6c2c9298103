/* What a handler of the controller's requests works with. It goes like this:
 *
 *   if (controller_refuses(controller, request))
 *     return;
 *   ... check all against controller_image(), and only then write ...
 *   controller_respond(controller, request, response);
 *
 * All that is written up to the response goes into one batch, which is committed and applied
 * atomically. Events are derived from the records as they are committed. */
#pragma once

#include "broker/controller/controller.h"
#include "broker/metadata/records.h"

struct env *controller_env(const struct controller *controller);
const struct broker_config *controller_config(const struct controller *controller);

/* All below need an active controller, but for controller_refuses(). */
bool controller_is_active(const struct controller *controller);

/* If the controller is not active, answers NOT_CONTROLLER and returns true. */
bool controller_refuses(struct controller *controller, struct request *request);

/* The same, and it also refuses a principal that may not do this on the cluster. */
bool controller_refuses_unless(struct controller *controller, struct request *request,
                               enum acl_operation operation);

/* The working image, with all that was written, committed or not. A pointer to a topic or mirror
 * lasts until that is removed, and one to a partition until its topic grows. */
const struct image *controller_image(const struct controller *controller);

/* Adds a record to the pending batch, and applies it to the working image at once. It must fit the
 * image, and may borrow from it. */
void controller_write(struct controller *controller, const struct wire_type *type,
                      const void *record);

/* Says that what was written so far may be committed without what follows. Responding does too.
 * A request of many items must say so after each: a batch that replicas cannot fetch within the
 * quorum's request timeout stops all metadata for good. */
void controller_end_decision(struct controller *controller);

/* Answers once all that was written so far is committed. The response must lie in the request's
 * arena, and borrow nothing from the image. If the controller is deposed first, each error_code in
 * the response becomes NOT_CONTROLLER, which leaves open whether the request took effect. */
void controller_respond(struct controller *controller, struct request *request, void *response);

/* ---- Partitions ---- */

/* Writes `changed`, an edited copy of the partition, under the next partition epoch. With an
 * election it also begins a leader epoch; with ELECTION_NONE the leader must be the same, and the
 * leader epoch may be raised. The mirror's part is a record of its own, and is ignored. */
void controller_write_partition(struct controller *controller, const struct image_topic *topic,
                                int32_t index, const struct image_partition *changed,
                                enum election election);

/* Raises the leader epoch by at least one, and to at least `min_epoch`, and returns it. The leader
 * stays. `min_epoch` must be at most MAX_REQUESTED_LEADER_EPOCH. */
int32_t controller_bump_leader_epoch(struct controller *controller, const struct image_topic *topic,
                                     int32_t index, int32_t min_epoch);

/* Leaves room for the elections of a lifetime. */
enum { MAX_REQUESTED_LEADER_EPOCH = INT32_MAX - (1 << 24) };

/* ---- Topics. Each of these checks first, and writes nothing if it fails. ---- */

struct new_topic {
  const char *name;
  struct uuid id;                      /* zero for a random one */
  int32_t partition_count;             /* -1 for the default */
  int32_t replication_factor;          /* -1 for the default */
  const struct node_list *assignments; /* one for each partition, or NULL to have them placed */
  const struct properties *configs;    /* may be NULL */
  bool validate_only;
};

/* Fails as CreateTopics does, and with ERR_TOPIC_ALREADY_EXISTS if the id is taken. */
error_code controller_create_topic(struct controller *controller, const struct new_topic *topic,
                                   struct error *error);

struct topic_growth {
  int32_t partition_count;             /* the total */
  const struct node_list *assignments; /* one for each added partition, or NULL */
  bool validate_only;
};

/* Fails as CreatePartitions does, but lets a mirror topic grow. Added partitions are writable
 * until a MirrorPartitionRecord says otherwise. */
error_code controller_grow_topic(struct controller *controller, const struct image_topic *topic,
                                 const struct topic_growth *growth, struct error *error);
