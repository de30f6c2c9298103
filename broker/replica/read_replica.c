#include "broker/replica/read_replica.h"

#include "broker/base/text.h"

/* NULL unless the reader is one that a follower could serve. */
static const char *rack_of_reader(const struct fetch_entry *entry) {
  const struct fetch_request *fetch = entry->session->request->body;
  bool is_plain_consumer = entry->session->replica_id < 0 && entry->asked.last_fetched_epoch < 0;
  return is_plain_consumer && fetch->rack_id && *fetch->rack_id ? fetch->rack_id : NULL;
}

static bool can_serve(const struct fetch_entry *entry, const struct follower_progress *follower) {
  const struct image *image = entry->session->replicas->image;
  int64_t offset = entry->asked.fetch_offset;
  return node_list_has(&entry->partition->isr, follower->id) && follower->start_offset <= offset &&
         offset <= follower->end_offset && image_broker_is_live(image, follower->id) &&
         image_broker_address(image, follower->id, entry->session->request->listener->name) &&
         text_equal(image_broker(image, follower->id)->rack, rack_of_reader(entry));
}

int32_t read_replica_choose(const struct fetch_entry *entry) {
  const struct replicas *replicas = entry->session->replicas;
  const char *rack = read_replica_is_on(replicas) ? rack_of_reader(entry) : NULL;
  if (LIKELY(!rack) || text_equal(rack, replicas->config->rack))
    return NO_NODE;
  const struct leading *leading = &entry->partition->leading;
  const struct follower_progress *best = NULL;
  for (int32_t i = 0; i < leading->follower_count; i++) {
    const struct follower_progress *follower = &leading->followers[i];
    if (can_serve(entry, follower) && (!best || follower->end_offset > best->end_offset))
      best = follower;
  }
  return best ? best->id : NO_NODE;
}

/* It does not ask whether the selector is on here: the leader's may be, in a rolling change. */
bool read_replica_serves(const struct fetch_entry *entry) {
  const struct partition *partition = entry->partition;
  int64_t offset = entry->asked.fetch_offset;
  return rack_of_reader(entry) && partition->role == ROLE_FOLLOWER &&
         node_list_has(&partition->isr, partition->replicas->config->node_id) &&
         log_start_offset(partition->status.log) <= offset &&
         offset <= log_end_offset(partition->status.log);
}
