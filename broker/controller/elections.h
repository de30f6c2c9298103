/* The rules for a partition's ISR and leader, with eligible leader replicas (KIP-966).
 *
 * The high watermark moves only while the ISR has its minimum size. So a replica that leaves an ISR
 * which is then below the minimum has all that is committed, and goes on the ELR, until it loses
 * data in an unclean shutdown or the ISR recovers. These functions edit a copy of a partition. */
#pragma once

#include "broker/metadata/records.h"

struct election_rules {
  const struct image *image; /* says which brokers are live */
  int32_t min_isr;           /* the topic's setting */
  bool allows_unclean;
  bool keeps_last_in_isr; /* the planted bug last-replica-standing */
};

enum departure {
  DEPARTURE_KEEPS_DATA,
  DEPARTURE_MAY_LOSE_DATA, /* it has registered after an unclean shutdown */
};

/* Sets the ISR, and the ELR and last known ELR that follow from it. */
void election_set_isr(const struct election_rules *rules, struct image_partition *partition,
                      const struct node_list *isr);

/* Takes a broker off the lists that it may no longer be on, and returns whether any changed. */
bool election_remove_replica(const struct election_rules *rules, struct image_partition *partition,
                             int32_t id, enum departure departure);

/* Replaces a leader that is missing or fenced, from the first of these that has a live replica: the
 * ISR; the ELR, if the ISR is empty; the last leader or else any, if that is allowed. */
enum election election_ensure_leader(const struct election_rules *rules,
                                     struct image_partition *partition);

/* As ElectLeaders numbers them. */
enum election_type { ELECT_PREFERRED = 0, ELECT_UNCLEAN = 1 };

static inline bool election_is_needed(const struct image_partition *partition,
                                      enum election_type type) {
  return type == ELECT_PREFERRED ? partition->leader != partition->replicas.ids[0]
                                 : partition->leader == NO_NODE;
}

/* Makes the first replica the leader, if it is live and in the ISR. */
enum election election_prefer_first(const struct election_rules *rules,
                                    struct image_partition *partition);

/* Whether every replica that was known to be complete has since shut down uncleanly. */
static inline bool election_needs_recovery(const struct image_partition *partition) {
  return partition->isr.count == 0 && partition->elr.count == 0;
}

/* Where a replica says that its log ends. */
struct log_claim {
  bool is_known;
  int32_t last_epoch;
  int64_t end_offset;
};

/* For such a partition, given a claim for each of its replicas. Kafka elects the last known leader.
 * That may be the one replica whose shutdown lost data, so this waits for the claims of all the
 * last known ELR, and passes it over for a live replica with a longer log (KIP-966's balanced
 * recovery). */
enum election election_recover(const struct election_rules *rules,
                               struct image_partition *partition, const struct log_claim *claims);

/* Under a lower minimum ISR the high watermark can pass the replicas on the ELR. */
void election_void_elr(struct image_partition *partition);
