/* Plays brokers by hand for the checkers' tests: disk writes and events on the bare nodes of two
 * clusters of three. Lists of nodes are strings of their ids, such as "13". */
#pragma once

#include "broker/wire/batch_builder.h"
#include "sim/check/measures.h"
#include "tests/unit/test.h"

/* Each batch that a client sends has this many. */
enum { RIG_RECORDS = 2 };

struct rig_batch {
  uint8_t bytes[256];
  struct history_batch *sent;
};

/* Partition 0 of a topic. */
struct rig_log {
  struct rig *rig;
  struct sim_cluster *cluster;
  const char *topic;
  struct uuid id;
  int32_t epoch;
  int32_t leader;
  const char *isr;
  int64_t end;                    /* where rig_replicate() puts the next batch */
  int64_t offset_written_ms;      /* the commit time that rig_store_offset() gives */
  struct batch_options stored_as; /* of the batches that rig_store_offset() writes */
  int32_t offset_epoch;           /* the leader epoch that it gives each offset */
};

struct rig {
  struct world *world;
  struct history *history;
  struct checks *checks;
  struct batch_builder builder;
  int32_t sequence;
  struct rig_log a;                /* "orders" on A, led by node 1 */
  struct rig_log b;                /* its copy on B, once rig_start_mirror() has made it */
  struct history_client *producer; /* at A */
  struct history_mirror *mirror;
};

int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

void rig_expect_clean(const struct rig *rig);

/* The first violation is this checker's, and its message holds `text`. */
void rig_expect_violation(const struct rig *rig, const char *checker, const char *text);

struct measures rig_measures(struct rig *rig);
void rig_wait(struct rig *rig, int64_t duration_ms);
struct history_client *rig_client(struct rig *rig, enum history_role role, const char *name,
                                  struct sim_cluster *cluster);

struct sim_cluster *rig_add_cluster(struct rig *rig, const char *name);

/* ---- Events ---- */

/* Fills in the log's topic and partition. */
void rig_emit(const struct rig_log *log, int32_t node, struct event event);
struct rig_log rig_create_topic(struct rig *rig, struct sim_cluster *cluster, const char *topic);

/* The operator deletes the topic, and creates another of its name. */
void rig_recreate_topic(struct rig_log *log);

/* Nodes 1 and 2 learn of the latest topic from the metadata log. Once a cluster. */
void rig_publish_topic(const struct rig_log *log);

/* An empty topic of the same id. */
struct rig_log rig_create_copy(const struct rig_log *original, struct sim_cluster *cluster);

/* Starts the next epoch, which the members of the ISR enter. */
void rig_elect(struct rig_log *log, int32_t leader, const char *isr, bool unclean);

/* The same by the fault that permits it, with the leader alone in the ISR. */
void rig_elect_uncleanly(struct rig_log *log, int32_t leader);
void rig_enter_epoch(const struct rig_log *log, int32_t node);
void rig_set_isr(struct rig_log *log, const char *isr);
void rig_claim(const struct rig_log *log, int64_t high_watermark);

/* ---- Disks ---- */

/* Appends durably, as the batch's header has it. */
void rig_copy(const struct rig_log *log, const char *nodes, const struct rig_batch *batch);

/* First gives the batch the log's epoch and this offset. */
void rig_append(const struct rig_log *log, const char *nodes, struct rig_batch *batch,
                int64_t offset);
void rig_truncate(const struct rig_log *log, const char *nodes, int64_t offset);

/* A power loss takes the node's last batch, and the node starts again. */
void rig_lose_last_batch(const struct rig_log *log, int32_t node);

/* ---- Whole steps ---- */

/* Idempotent if `acks` is -1. */
struct rig_batch rig_send(struct rig *rig, struct history_client *client, int16_t acks);
struct rig_batch rig_batch_of(const uint8_t *bytes);

/* Appends at the log's end on the whole ISR, and commits. */
void rig_replicate(struct rig_log *log, struct rig_batch *batch);

/* The rig's producer sends a batch, which is replicated and acknowledged. */
struct rig_batch rig_write(struct rig_log *log);

/* The client gets the batch and processes it all. */
void rig_process(struct history_client *client, const struct rig_batch *batch);

/* Stores and commits a record in __consumer_offsets. */
void rig_store_offset(struct rig_log *offsets, const char *group, int64_t offset,
                      int32_t committed_in_epoch);
void rig_store_members(struct rig_log *offsets, const char *group, int32_t count);

/* ---- Mirrors ---- */

void rig_set_access(const struct rig_log *log, const char *access);
void rig_mirror_state(const struct rig_log *log, const char *state);

/* Starts a mirror into `log`, which is then in LOG_ALIGNMENT. */
void rig_begin_alignment(struct rig_log *log, const struct rig_log *source);

/* Makes rig->b, MIRRORING from rig->a. */
void rig_start_mirror(struct rig *rig);

/* The operator deletes the topic, and a mirror from `source` makes it again under the same id. Node
 * 3 lags, and has heard of neither. Once a cluster. */
void rig_copy_afresh(struct rig_log *log, const struct rig_log *source);

/* Copies the batch to the ISR, and commits it. */
void rig_mirror(struct rig_log *log, const struct rig_batch *batch);

/* The ISR applies a recorded cut and enters an epoch that is 10 higher. */
void rig_cut(struct rig_log *log, int64_t offset);

/* Cuts at the log's end and commits the producer reset, which it returns. */
struct rig_batch rig_stop_mirror(struct rig_log *log);
