/* The inside of the controller.
 *
 *   controller.c    activation, the pending batch, answers that wait for it
 *   brokers.c       registration, sessions, fencing, controlled shutdown, producer ids
 *   partitions.c    writing partitions, AlterPartition; the rules are in elections.c
 *   preferences.c   ElectLeaders, and giving leadership back to preferred replicas
 *   reassignments.c moving partitions between brokers
 *   recoveries.c    leaders for partitions that have neither ISR nor ELR
 *   topics.c        creating and growing topics; placement.c chooses their replicas
 *   configs.c       writing configs, and what follows for partitions
 *   *_admin.c       operators' requests about topics, configs and the quorum
 *   reports.c       events, from committed records */
#pragma once

#include "broker/controller/decisions.h"
#include "broker/controller/elections.h"
#include "broker/wire/batch_builder.h"

struct controller {
  struct env *env;
  const struct broker_config *base_config;
  const struct broker_config *config; /* `settings` */
  struct broker_config settings;      /* with the dynamic configs of the working image */
  struct arena setting_texts;
  struct quorum *quorum;
  struct quorum_watcher watcher;

  /* The rest is empty unless it is active. */
  bool is_active;
  struct image image;
  struct full_batch *full_batches; /* oldest first, and all before the pending one */
  struct batch_builder pending;
  struct env_timer flush_timer;
  struct env_timer rebalance_timer;
  struct held_response *held; /* in the order of their offsets */
  struct session *sessions;
  struct recovery *recoveries;
};

/* ---- controller.c ---- */

/* ---- brokers.c ---- */

/* Gives each unfenced broker a whole session to find this controller in. */
void sessions_begin(struct controller *controller);
void sessions_end(struct controller *controller);

void handle_broker_registration(void *part, struct request *request);
void handle_broker_heartbeat(void *part, struct request *request);
void handle_unregister_broker(void *part, struct request *request);
void handle_allocate_producer_ids(void *part, struct request *request);

/* ERR_STALE_BROKER_EPOCH unless the broker is registered under that epoch. */
error_code check_broker_epoch(const struct controller *controller, int32_t id, int64_t epoch);

/* ---- recoveries.c ---- */

struct broker_heartbeat_request;

/* Notes where the broker's logs end, and elects leaders once enough of them are known. */
void recoveries_hear(struct controller *controller,
                     const struct broker_heartbeat_request *heartbeat);
void recoveries_end(struct controller *controller);

/* ---- partitions.c ---- */

struct election_rules election_rules_of(const struct controller *controller,
                                        const struct image_topic *topic);

/* Takes a broker that has been fenced out of every ISR, and elects leaders in its place. */
void partitions_lose_broker(struct controller *controller, int32_t id, enum departure departure);

/* Elects leaders where there are none and the rules allow it. */
void partitions_elect_missing(struct controller *controller, const struct image_topic *topic);

void handle_alter_partition(void *part, struct request *request);

/* ---- preferences.c ---- */

/* Has leadership returned to preferred replicas after a while, if the settings say so. */
void rebalance_later(struct controller *controller);
void rebalance_leaders(void *context);

void handle_elect_leaders(void *part, struct request *request);

/* ---- reassignments.c ---- */

/* Drops the replicas that are to go, once every replica of the target is in the ISR. */
void reassignment_complete_if_ready(struct controller *controller, const struct image_topic *topic,
                                    int32_t index);

void handle_alter_reassignments(void *part, struct request *request);
void handle_list_reassignments(void *part, struct request *request);

/* ---- configs.c and config_admin.c ---- */

/* Works out the settings from the working image. */
void configs_refresh(struct controller *controller);

/* The same, on becoming active. */
void configs_begin(struct controller *controller);

/* Gives a resource exactly these configs, which must have been checked. A topic must exist. */
void configs_replace(struct controller *controller, enum config_resource type, const char *name,
                     const struct properties *wanted);

void handle_alter_configs(void *part, struct request *request);
void handle_incremental_alter_configs(void *part, struct request *request);

/* ---- topics.c ---- */

/* These two fail with ERR_INVALID_REPLICA_ASSIGNMENT. */
error_code read_replicas(const int32_t *ids, int32_t count, struct node_list *replicas,
                         struct error *error);
error_code check_registered(const struct image *image, const struct node_list *replicas,
                            struct error *error);

/* `configs` may be NULL. */
error_code check_topic_configs(const struct properties *configs, struct error *error);

/* Kafka's limit for one request. */
enum { MAX_PARTITIONS_AT_ONCE = 10000 };

struct topic_shape {
  int32_t partition_count;
  int32_t replication_factor;
};

/* With the defaults filled in. */
struct topic_shape new_topic_shape(const struct broker_config *config,
                                   const struct new_topic *topic);

/* ---- topic_admin.c ---- */

void handle_create_topics(void *part, struct request *request);
void handle_delete_topics(void *part, struct request *request);
void handle_create_partitions(void *part, struct request *request);

/* ---- quorum_admin.c ---- */

void handle_describe_quorum(void *part, struct request *request);

/* ---- reports.c ---- */

/* Emits the events of a committed record. `image` is as it was before the record. */
void report_record(struct env *env, const struct image *image,
                   const struct metadata_record *record);
