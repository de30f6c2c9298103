/* What a start, stop, promotion or recovery would do. The broker that is asked chooses the topics
 * as the command would, and then gathers side by side: each partition's forecast from its leader,
 * the groups' offsets on both clusters, and the source's users and quotas. What cannot be had in
 * time stays unknown. Nothing is written anywhere. */
#pragma once

#include "broker/mirror/command.h"
#include "broker/mirror/dry_run_terms.h"
#include "broker/mirror/offset_options.h"
#include "broker/wire/messages/dry_run.h"

void handle_dry_run_mirror(void *registry, struct request *request);

/* ---- For its parts ---- */

/* Where one group stands in one partition. Each offset is NO_OFFSET_COMMITTED until it is told. */
struct group_position {
  const char *key; /* in a hash table, the group's name after the partition's */
  const char *group;
  const char *topic;
  int32_t index;
  int64_t offsets[OFFSET_KIND_COUNT];
  UT_hash_handle hh;
};

struct offset_reader {
  struct dry_run *run;
  struct task *task; /* NULL unless it is running */
  bool is_complete;
};

struct dry_run {
  struct task task; /* the command's subtask */
  struct command *command;
  enum dry_run_action action;
  struct source *source;
  const struct metadata_response *source_metadata; /* NULL if the source does not answer */
  struct cluster_client *local;
  struct task *topic_sync;

  VECTOR(struct partition_forecast) partitions; /* sorted and fixed once the gathering begins */
  struct env_timer retry_timer;
  int32_t round_count;
  int32_t asked_leader_count;

  struct offset_reader here, there;
  struct group_position *positions;
  struct properties active_groups; /* the names of those with members here */

  VECTOR(struct dry_run_mirror_response_refusal) refusals;
  VECTOR(const char *) warnings;
  struct dry_run_mirror_response response;
};

void dry_run_warn(struct dry_run *run, const char *format, ...) PRINTF_LIKE(2);

/* `topic` is NULL if the whole command would be refused. The texts are copied. */
void dry_run_refuse(struct dry_run *run, const char *topic, error_code code, const char *message);

/* Each part raises task.running_count for what it begins, and calls this when that has ended. The
 * last call answers the operator and frees the run. */
void dry_run_end_call(struct dry_run *run);

/* Sends a call of the gathering to the source. */
void dry_run_ask_source(struct dry_run *run, struct destination destination,
                        struct exchange exchange);

/* dry_run_topics.c. Lists the partitions and the refusals, and then goes on to dry_run_gather(). */
void dry_run_choose_topics(struct dry_run *run);
void dry_run_gather(struct dry_run *run);

/* dry_run_partitions.c */
void dry_run_ask_leaders(struct dry_run *run);

/* NULL unless the command would touch it. */
const struct partition_forecast *dry_run_partition(const struct dry_run *run, const char *topic,
                                                   int32_t index);

/* A row of which nothing is known but what the action has no part in. It borrows the name. */
struct partition_forecast forecast_unknown(enum dry_run_action action, const char *topic,
                                           int32_t index);

/* dry_run_groups.c. The second fills in the response, once all has been gathered. */
void dry_run_read_groups(struct dry_run *run);
void dry_run_list_groups(struct dry_run *run);

/* dry_run_access.c */
void dry_run_compare_access(struct dry_run *run);

/* dry_run_promotion.c. The second is for the end, and names the topics that could not be drained.
 */
void dry_run_check_promotion(struct dry_run *run);
void dry_run_refuse_failed(struct dry_run *run);
