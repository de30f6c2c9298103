#include "broker/replica/throttle.h"

#include <stdio.h>

/* As with Kafka's window, older traffic is forgotten. A pause earns only a little credit, which
 * makes up for a fetch that waited longer than it had to. */
enum { MAX_DEBT_US = 11000000, MAX_CREDIT_US = 1000000 };

bool partition_is_listed(const struct partition *partition, const char *list) {
  int32_t index = partition->status.index, broker = partition->replicas->config->node_id;
  if (!list)
    return false;
  char item[32];
  size_t size = (size_t)snprintf(item, sizeof item, "%d:%d", index, broker);
  for (const char *at = strstr(list, item); at; at = strstr(at + size, item))
    if ((at == list || strchr(", \t\r\n", at[-1])) && strchr(", \t\r\n", at[size]))
      return true;
  return strchr(list, '*') != NULL;
}

void throttle_configure(struct partition *partition, const struct properties *topic_configs) {
  partition->is_throttled_as_leader = partition_is_listed(
      partition, properties_get(topic_configs, "leader.replication.throttled.replicas"));
  partition->is_throttled_as_follower = partition_is_listed(
      partition, properties_get(topic_configs, "follower.replication.throttled.replicas"));
}

/* How long until the rate has paid for what was charged. Another rate starts afresh. */
static int64_t wait_us(struct throttle *throttle, struct env *env, int64_t rate) {
  int64_t now_us = env_now_ms(env) * 1000;
  if (throttle->rate != rate)
    *throttle = (struct throttle){rate, now_us};
  throttle->paid_at_us =
      max_i64(min_i64(throttle->paid_at_us, now_us + MAX_DEBT_US), now_us - MAX_CREDIT_US);
  return throttle->paid_at_us - now_us;
}

static void charge(struct throttle *throttle, struct env *env, int64_t rate, size_t size_bytes) {
  wait_us(throttle, env, rate);
  throttle->paid_at_us += (int64_t)size_bytes * 1000000 / rate;
}

bool throttle_holds_back(const struct partition *partition, int32_t follower) {
  struct replicas *replicas = partition->replicas;
  if (LIKELY(!partition->is_throttled_as_leader) ||
      node_list_has(&partition->leading.maximal_isr, follower) ||
      wait_us(&replicas->leader_throttle, replicas->env, replicas->config->leader_throttled_rate) <=
          0)
    return false;
  ENV_PROBE(replicas->env, "throttle.leader-holds-back");
  return true;
}

void throttle_note_sent(const struct partition *partition, size_t size_bytes) {
  struct replicas *replicas = partition->replicas;
  if (UNLIKELY(partition->is_throttled_as_leader))
    charge(&replicas->leader_throttle, replicas->env, replicas->config->leader_throttled_rate,
           size_bytes);
}

int64_t throttle_note_copied(const struct partition *partition, size_t size_bytes) {
  struct replicas *replicas = partition->replicas;
  if (LIKELY(!partition->is_throttled_as_follower))
    return 0;
  int64_t rate = replicas->config->follower_throttled_rate;
  charge(&replicas->follower_throttle, replicas->env, rate, size_bytes);
  if (node_list_has(&partition->isr, replicas->config->node_id))
    return 0;
  return max_i64(0, wait_us(&replicas->follower_throttle, replicas->env, rate) / 1000);
}
