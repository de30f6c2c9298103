/* A read-only partition that this broker leads, and the state machine that it runs.
 *
 * mirrored_advance() looks at the metadata and at what has been done, and takes the next step. A
 * state is stored with the coordinator before its work begins, and all work is safe to repeat, so
 * a new leader carries on where the last one ended. */
#pragma once

#include "broker/controller/mirror_actions.h"
#include "broker/log/log.h"
#include "broker/mirror/anchor.h"
#include "broker/mirror/joint.h"
#include "broker/mirror/states.h"
#include "broker/mirror/sync_reports.h"
#include "broker/wire/messages/mirror.h"

/* A bump goes this far above the greater of the source's epoch and ours, and is due once the
 * source is within EPOCH_MARGIN. */
enum { EPOCH_BUMP = 10, EPOCH_MARGIN = 3 };

struct mirrored_key {
  struct uuid topic_id;
  int32_t index;
};

/* Finding the joint, and fetching from there on. */
struct copying {
  enum { COPY_IDLE, COPY_AWAITS_METADATA, COPY_COMPARES, COPY_PROVEN } step;
  struct source_watcher watcher;
  struct joint_search *search;
  struct call lookup;
  struct source_route route;
  struct joint joint; /* once proven */
  struct fetch_target target;
  struct anchor anchor;
  struct fetcher *fetcher; /* that the target was last added to */
  int64_t source_high_watermark;
  int32_t blocking_epoch; /* of a batch that could not be appended, or -1 */
  int32_t interruptions;  /* since the last good fetch */
  bool is_missing;        /* the source lacks the topic */
  int64_t missing_since_ms;
};

/* How far the copy has got, and what it may have missed. */
struct progress {
  struct mirror_state_value_progress facts; /* stored with each state */
  bool is_complete; /* it is fetching, and holds all that the source last showed */
  struct env_timer timer;
  int64_t source_start;
  struct commit_waiter start_waiter;
};

struct failure {
  bool is_unstored;
  bool is_retry_due;
  int32_t attempt; /* or NOT_RETRIED */
  char *message;
  bool has_given_up;      /* its attempts are used up */
  int64_t refused_offset; /* of the cut that it refuses, or -1 */
  struct env_timer retry_timer;
  /* How the source stood, so that a change there can end the backoff. */
  int32_t source_epoch;
  int64_t recovery_count;
};

struct stopping {
  int32_t min_epoch; /* that the stop's cut must reach; 0 until chosen */
  bool has_reset;
  bool is_committed;
  bool is_synced;
  struct commit_waiter waiter;
  struct log_job sync;
};

struct mirrored {
  struct mirrored_key key;
  struct mirror_context *context;
  struct source *source;
  struct partition *partition;
  const struct partition_status *status;
  /* It ends when either of these changes in the metadata. */
  int32_t start_epoch;
  int32_t leader_since_epoch;
  int32_t leader_epoch;

  enum { STORE_UNREAD, STORE_READ, STORE_OURS } store_step;
  struct mirror_state_value stored;  /* without its message */
  struct mirror_state_value writing; /* likewise */
  bool is_store_in_doubt; /* a write failed, and may have replaced `stored` all the same */
  /* Stored with every state, and so known to the next leader. Each is -1 at first. */
  int64_t missed_offset;
  int64_t missed_end_offset;
  struct call store_call;
  struct call controller_call;
  /* A request for a cut can land until this leader epoch ends, so nothing is appended in it. */
  int32_t cut_asked_in_epoch;
  /* The bump that was asked for, until its epoch begins. */
  const char *bump_reason;
  int32_t bump_epoch;
  struct source_watcher refresh_watcher;
  struct env_timer pause; /* before the next step */
  int32_t pause_count;

  struct copying copying;
  struct progress progress;
  struct failure failure;
  struct stopping stopping;
  struct sync_standing sync;
  UT_hash_handle hh;
};

struct mirrored *mirrored_new(struct mirror_context *context, struct source *source,
                              struct partition *partition);
void mirrored_free(struct mirrored *mirrored);

/* After its facts in the metadata, or its replica's role, may have changed. */
void mirrored_update(struct mirrored *mirrored);

/* Names a moment within LOG_ALIGNMENT or STOPPING, or a refused cut, that no other event marks. */
void mirrored_report_step(const struct mirrored *mirrored, const char *step);

/* Reports STOPPED, which it is only once the metadata says so. */
void mirrored_report_stopped(struct mirrored *mirrored);

/* After the way to the source has changed: a failure that is retried is tried now. */
void mirrored_end_backoff(struct mirrored *mirrored);

/* ---- For its steps ---- */

const struct image_topic *mirrored_topic(const struct mirrored *mirrored);
const struct image_partition_mirror *mirrored_facts(const struct mirrored *mirrored);

void mirrored_advance(struct mirrored *mirrored);

/* Advances after a backoff, when the cluster's own parts could not serve. */
void mirrored_advance_later(struct mirrored *mirrored);

/* Ends the copying and enters FAILED. */
void mirrored_fail(struct mirrored *mirrored, bool is_retried, const char *format, ...)
    PRINTF_LIKE(3);

/* The same, for a failure that would need the log cut at `offset`; a rebuild is a cut at 0. An
 * operator who recovers from it consents to that. */
void mirrored_refuse_cut(struct mirrored *mirrored, int64_t offset, bool is_retried,
                         const char *format, ...) PRINTF_LIKE(4);

/* Whether such a consent covers all that a cut at `offset` would drop. It lasts until a cut is
 * recorded, or a proof shows that none is needed. */
bool mirrored_has_consent(const struct mirrored *mirrored, int64_t offset);

/* Whether it is stored that the source deleted these offsets before they were copied. If not, it
 * stores that and then advances. */
bool mirrored_note_missed(struct mirrored *mirrored, int64_t offset, int64_t end_offset);

/* Stores the present state again, with its progress, unless a write is under way. */
void mirrored_store_again(struct mirrored *mirrored);

/* Asks the controller, and advances when the metadata shows the result or after a while. */
void mirrored_ask_controller(struct mirrored *mirrored, enum mirror_partition_action action,
                             int64_t offset, int32_t min_leader_epoch);

/* `reason` is static, and goes into the event. */
void mirrored_ask_for_bump(struct mirrored *mirrored, const char *reason);

/* Whether the source's epoch is within EPOCH_MARGIN of ours, or above it. */
bool mirrored_needs_bump(const struct mirrored *mirrored);

/* The leader epoch that a bump asks for. */
int32_t mirrored_bumped_epoch(const struct mirrored *mirrored, int32_t source_epoch);

/* state_work.c. Does the stored state's work, and returns the state to enter next, or that one. */
int mirror_state_run(struct mirrored *mirrored);

/* The state that a failed or paused partition goes back to. */
int mirror_state_left(const struct mirrored *mirrored);

/* failure.c */
void failure_init(struct mirrored *mirrored);
void failure_free(struct mirrored *mirrored);

/* Goes on with a failure that an earlier leader stored. */
void failure_take_over(struct mirrored *mirrored, const struct mirror_state_value *stored);

/* Ends its retries, and resets their count. */
void failure_forget(struct mirrored *mirrored);

/* copying.c */
void copying_init(struct mirrored *mirrored);

/* The greatest epoch that the source is known to have reached. */
int32_t copying_source_epoch(const struct mirrored *mirrored);

/* Whether the joint is proven. If not, it works towards that, and then advances or fails. */
bool copying_prove(struct mirrored *mirrored);
void copying_fetch(struct mirrored *mirrored);

/* Stops fetching, and keeps the proof. */
void copying_pause(struct mirrored *mirrored);

/* Stops fetching or comparing, and forgets the proof. */
void copying_reset(struct mirrored *mirrored);

/* The source's leader epoch in which the joint is proven, or NOT_PROVEN. */
enum { NOT_PROVEN = -2 };
int32_t copying_proven_epoch(const struct mirrored *mirrored);

/* verdict.c */
enum verdict { VERDICT_GO_ON, VERDICT_FAILED, VERDICT_SOURCE_IS_SHORTER };

/* To go on is to cut at copying.joint, which it moves to 0 for a rebuild. It fails the partition
 * itself, but for a shorter source: find out whether that may yet catch up. */
enum verdict verdict_on_joint(struct mirrored *mirrored);
void verdict_fail_as_longer(struct mirrored *mirrored, bool may_catch_up);
void verdict_fail_as_stale(struct mirrored *mirrored);

/* progress.c */
void progress_take_over(struct mirrored *mirrored, const struct mirror_state_value *stored);
void progress_init(struct mirrored *mirrored);
void progress_free(struct mirrored *mirrored);
void progress_configure(struct mirrored *mirrored);
void progress_note_joint(struct mirrored *mirrored, const struct joint *joint);

/* Notes what the log skips if it goes on at the source's start. Do so only once this says true:
 * the note is stored by then. */
bool progress_may_skip_to(struct mirrored *mirrored, int64_t source_start);

/* Whether the source may have cleaned away tombstones that the log lacks. The first goes by time
 * alone. The second is asked before each append, and goes by the gaps in the batches. */
bool progress_was_away_too_long(const struct mirrored *mirrored, int64_t source_end);
bool progress_admits(struct mirrored *mirrored, struct bytes run);

/* After each append. */
void progress_note_answer(struct mirrored *mirrored, const struct fetch_response_partition *answer);

/* Raises the log's start to the source's, now or when that much is committed. */
void progress_follow_start(struct mirrored *mirrored);
void progress_pause(struct mirrored *mirrored);

/* stopping.c. Whether all of STOPPING's work is committed. If not, it takes the next step. */
bool stopping_run(struct mirrored *mirrored);
