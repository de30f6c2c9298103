#include "broker/group/commit_limits.h"

struct commit_position commit_within_cuts(struct commit_position position,
                                          int32_t committed_in_epoch,
                                          const struct image_partition_mirror *mirror) {
  for (size_t i = 0; i < mirror->cuts.count; i++) {
    const struct mirror_cut *cut = &mirror->cuts.items[i];
    if (!cut->limits_commits || cut->leader_epoch <= committed_in_epoch)
      continue;
    if (position.offset > cut->offset || position.leader_epoch > cut->last_epoch)
      position.leader_epoch = cut->last_epoch;
    position.offset = min_i64(position.offset, cut->offset);
  }
  return position;
}
