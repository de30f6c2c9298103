#include "sim/world/bugs.h"

#include "broker/base/text.h"

const struct planted_bug PLANTED_BUGS[] = {
    {"truncate-to-hw", "acked-durable", "KIP-101",
     "A follower cuts its log at its own high watermark, and compares no epochs."},
    {"isr-join-below-epoch-start", "acked-durable", "KAFKA-7128",
     "A follower joins the ISR before it has reached the start of the leader's epoch."},
    {"isr-join-stale-broker-epoch", "acked-durable", "KIP-903",
     "The controller lets a broker into the ISR under a registration that has since ended."},
    {"last-replica-standing", "acked-durable", "KIP-966",
     "The last member of the ISR is elected after an unclean shutdown, as if its log were whole."},
    {"hw-ignores-pending-isr-add", "acked-durable", "KIP-497",
     "The high watermark does not wait for a replica whose entry into the ISR is under way."},
    {"diverged-fetch-counts-as-ack", "acked-durable", "KAFKA-13141",
     "A fetch from a log that has diverged counts as the follower's progress."},
    {"latest-offset-goes-back", "offsets-monotonic", "KIP-207",
     "A leader answers ListOffsets before its high watermark has reached its own epoch."},
    {"raft-commit-at-epoch-start", "metadata-safe", "KAFKA-12619",
     "A quorum leader commits before a majority holds a record of its epoch."},
    {"raft-ack-before-flush", "metadata-safe", "KAFKA-10533",
     "A voter acknowledges records that it has not synced."},
    {"late-produce-reopens-txn", "progress", "KIP-890",
     "A leader appends a transactional batch of the older flow without asking its coordinator."},
    {"retry-rejected-not-deduped", "idempotent-order", "Redpanda issue 3039",
     "The retry of a stored batch is refused as out of order, and not given its offset."},
    {"first-batch-any-sequence", "idempotent-order", "KAFKA-15591",
     "A partition that never held a record takes any first sequence number."},
    {"assigned-before-revoked", "one-owner", "KIP-848",
     "A coordinator gives a member a partition that its last owner has yet to give up."},
    {"cleaner-forgets-txn-across-segments", "compaction-keeps-last", "KAFKA-8351",
     "The cleaner takes a marker for unneeded when its records lie in an earlier segment."},
    {"compaction-outruns-replica", "compaction-keeps-last", "Redpanda's report on Kafka 3.9 to 4.2",
     "Tombstones and markers are removed on time, whether or not every replica has copied them."},
    {"mirror-pid-collision", "acked-durable", "Redpanda pull request 31659",
     "A destination turns writable while it holds the source's producer state."},
    {"mirror-epoch-not-bumped", "epoch-order", "KIP-1279",
     "A destination appends batches of a higher leader epoch than its own."},
    {"mirror-cut-on-leader-only", "replicas-agree", "KIP-1279",
     "Only the leader applies a cut, and its followers go by the leader epochs."},
    {"mirror-cut-by-offset-alone", "replicas-agree", "KIP-1279",
     "A replica that applies a cut keeps batches of later epochs below its offset."},
    {"mirror-new-leader-no-cut", "replicas-agree", "KIP-1279",
     "A destination's new leader appends without having recorded a cut at its log's end."},
    {"mirror-joint-not-compared", "mirror-faithful", "KIP-1279",
     "A destination takes its log for the source's as far as their leader epochs agree."},
    {"synced-offset-not-clamped", "failover-no-skip", "Redpanda pull request 27487",
     "A group offset is copied as it is, though the destination's log ends before it."},
    {"mirror-misses-tombstones", "mirror-faithful", "KIP-1279",
     "A mirror goes on after its source has removed tombstones that it never copied."},
    {0},
};

const struct planted_bug *planted_bug_named(const char *name) {
  for (const struct planted_bug *bug = PLANTED_BUGS; bug->name; bug++)
    if (text_equal(bug->name, name))
      return bug;
  return NULL;
}
