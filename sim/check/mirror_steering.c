/* Holds a mirrored partition to what the scenario has told it. A command that has not returned
 * may take effect at any time, and one that has returned must have. */
#include "sim/check/checkers.h"
#include "sim/check/mirror_cleaning.h"

static const char RETRY_LIMIT_KEY[] = "mirror.failed.retry.max.attempts";

static bool was_paused(const struct shadow_partition *partition) {
  return properties_get(&partition->mirroring.mirror->paused_topics, partition->topic->name);
}

static bool may_be_paused(const struct shadow_partition *partition) {
  return was_paused(partition) || partition->mirroring.mirror->open_pauses > 0;
}

bool mirror_steering_settled(const struct shadow_partition *partition, struct buffer *what) {
  const struct mirroring *mirroring = &partition->mirroring;
  if (mirroring->phase == PHASE_PAUSED)
    return may_be_paused(partition) ||
           amiss(what, PLACE " is PAUSED, although no pause of it holds", PLACE_OF(partition));
  return !was_paused(partition) || mirroring->mirror->open_resumes > 0 ||
         amiss(what, PLACE " is not PAUSED, although it was paused", PLACE_OF(partition));
}

static bool is_recovered(const struct mirroring *mirroring) {
  const struct history_mirror *mirror = mirroring->mirror;
  return mirror->open_recoveries > 0 ||
         (mirror->recovered_us > 0 && mirror->recovered_us >= mirroring->entered_us);
}

void mirror_steering_on_state(struct checks *checks, struct shadow_partition *partition,
                              const struct event *event) {
  struct mirroring *mirroring = &partition->mirroring;
  int64_t now_us = world_now_us(checks->world);
  bool is_failed = text_equal(event->to, "FAILED");
  /* A leader can store a failure, and be lost before it reports it. */
  bool was_failed = mirroring->phase == PHASE_FAILED || text_equal(event->from, "FAILED");
  if (was_failed && !is_failed && is_recovered(mirroring))
    mirroring->consented_refusal_us = mirroring->refused_us;
  if (!is_failed || mirroring->phase != PHASE_FAILED)
    mirroring->entered_us = now_us;
  mirroring->has_given_up &= is_failed;
}

void mirror_steering_on_refusal(struct checks *checks, const struct shadow_replica *leader) {
  struct mirroring *mirroring = &leader->partition->mirroring;
  mirroring->refused_us = world_now_us(checks->world);
  if (mirroring->rebuild_due_us == 0 && mirror_cleaning_allows_rebuild(checks, leader))
    mirroring->rebuild_due_us = mirroring->refused_us;
}

void mirror_steering_on_gave_up(struct checks *checks, struct shadow_partition *partition,
                                const struct event *event) {
  const struct shadow_topic *topic = partition->topic;
  const char *limit = history_config(checks->history, topic->cluster, topic->name, RETRY_LIMIT_KEY);
  if (partition->mirroring.phase == PHASE_FAILED && event->epoch >= partition->epoch)
    partition->mirroring.has_given_up = limit && limit[0] != '-';
}

bool mirror_steering_has_consent(const struct shadow_partition *partition, int64_t since_us) {
  int64_t refused_us = partition->mirroring.consented_refusal_us;
  return refused_us > 0 && refused_us >= since_us;
}
