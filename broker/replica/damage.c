#include "broker/replica/damage.h"

#include <inttypes.h>

enum { REPORT_INTERVAL_MS = 60000 };

void damage_found(struct partition *partition, int64_t offset) {
  struct env *env = partition->replicas->env;
  int32_t own_id = partition->replicas->config->node_id;
  bool has_other_copy = partition->isr.count > (node_list_has(&partition->isr, own_id) ? 1 : 0);
  if (has_other_copy || env_wall_ms(env) >= partition->upkeep.report_again_ms) {
    partition->upkeep.report_again_ms = env_wall_ms(env) + REPORT_INTERVAL_MS;
    struct event event = partition_event(partition, EVENT_LOG_DAMAGED, offset);
    env_emit(env, &event);
  }
  if (has_other_copy &&
      !partition_check_storage(partition, log_distrust(partition->status.log, offset), NULL))
    env_fatal(env,
              "the log of %s-%d has a damaged batch at or after offset %" PRId64
              "; start the broker again, and it will copy that part from another replica",
              partition->status.topic, partition->status.index, offset);
}

error_code damage_read(struct partition *partition, const struct log_range *range,
                       struct log_slice *found) {
  struct log *log = partition->status.log;
  error_code code = log_read(log, range, found);
  if (!code)
    code = log_verify(log, range->from_offset, &partition->replicas->verified, found);
  if (UNLIKELY(code == ERR_CORRUPT_MESSAGE))
    damage_found(partition, range->from_offset);
  return code;
}
