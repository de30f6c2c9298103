#include "sim/check/shadow_disk.h"

#include "broker/wire/batch.h"

enum { OFFSET_DIGITS = 20 };

/* Kafka names segments and snapshots by an offset. -1 for any other name. */
static int64_t offset_in_name(const char *name, const char *suffix) {
  if (strspn(name, "0123456789") != OFFSET_DIGITS || !text_ends_with(name, suffix))
    return -1;
  return strtoll(name, NULL, 10);
}

/* Reads the batches below `limit_offset`, where the next segment begins. Only a power loss can
 * leave more than those, or a wrong CRC, and recovery stops at the same place. */
static void parse_segment(struct shadow_segment *segment, int64_t limit_offset, bool checks_crc) {
  struct batch_list *batches = &segment->replica->batches;
  struct bytes contents = buffer_bytes(&segment->file->contents);
  if (segment->parsed_bytes >= contents.size)
    return;
  struct bytes rest = bytes_skip(contents, segment->parsed_bytes);
  for (const uint8_t *batch; (batch = batch_next(&rest));) {
    if (batch_base_offset(batch) < batch_list_end(batches) ||
        batch_next_offset(batch) > limit_offset || (checks_crc && !batch_crc_is_valid(batch)))
      return;
    struct stored_batch stored = stored_batch_of(batch, segment->parsed_bytes);
    *VECTOR_PUSH(batches) = stored;
    segment->parsed_bytes += batch_size(batch);
  }
}

static size_t first_batch_of(const struct shadow_replica *replica, size_t segment_index) {
  return segment_index < replica->segments.count
             ? replica->segments.items[segment_index]->first_batch
             : replica->batches.count;
}

static void note_lost(struct shadow_replica *replica, const struct stored_batch *batch,
                      bool by_power_loss) {
  replica->agreed_offset = min_i64(replica->agreed_offset, batch->base_offset);
  if (by_power_loss)
    replica->power_loss.lost_from = min_i64(replica->power_loss.lost_from, batch->base_offset);
}

/* Keeps `kept_count` batches, and reads the segments from `segment_index` on again: that one from
 * its parsed_bytes, the others whole. */
static void reread(struct shadow_replica *replica, size_t kept_count, size_t segment_index,
                   bool by_power_loss) {
  struct batch_list *batches = &replica->batches;
  size_t old_count = batches->count - kept_count;
  struct stored_batch *old =
      old_count ? memory_duplicate(&batches->items[kept_count], old_count * sizeof *old) : NULL;
  batches->count = kept_count;
  for (size_t i = segment_index; i < replica->segments.count; i++) {
    struct shadow_segment *segment = replica->segments.items[i];
    if (i > segment_index || segment->parsed_bytes == 0) {
      segment->first_batch = batches->count;
      segment->parsed_bytes = 0;
    }
    bool is_last = i + 1 == replica->segments.count;
    parse_segment(segment, is_last ? INT64_MAX : replica->segments.items[i + 1]->base_offset, true);
  }
  for (size_t i = 0; i < old_count; i++) {
    if (kept_count + i == batches->count ||
        !stored_equal(&old[i], &batches->items[kept_count + i])) {
      note_lost(replica, &old[i], by_power_loss);
      break;
    }
  }
  free(old);
}

static size_t index_of(const struct shadow_segment *segment) {
  size_t index = segment->replica->segments.count - 1;
  while (segment->replica->segments.items[index] != segment)
    index--;
  return index;
}

static void change_segment(struct shadow_segment *segment, size_t position, bool by_power_loss) {
  struct shadow_replica *replica = segment->replica;
  size_t index = index_of(segment);
  size_t kept_count = first_batch_of(replica, index + 1);
  while (segment->parsed_bytes > position)
    segment->parsed_bytes = replica->batches.items[--kept_count].position;
  reread(replica, kept_count, index, by_power_loss);
}

static void attach(struct checks *checks, struct sim_node *node, struct sim_file *file,
                   bool by_power_loss) {
  int64_t base_offset = offset_in_name(file->name, ".log");
  const struct sim_file *folder = disk_parent(file);
  if (base_offset < 0 || !folder || disk_parent(folder) != disk_find(node, SIM_DATA_DIRECTORY))
    return;
  struct shadow_replica *replica = model_replica(checks, node, folder->name);
  size_t index = replica->segments.count;
  while (index > 0 && replica->segments.items[index - 1]->base_offset > base_offset)
    index--;
  size_t kept_count = first_batch_of(replica, index);

  struct shadow_segment *segment = NEW(struct shadow_segment);
  *segment = (struct shadow_segment){.replica = replica, .file = file, .base_offset = base_offset};
  file->user = segment;
  *VECTOR_PUSH(&replica->segments) = NULL;
  struct shadow_segment **place = &replica->segments.items[index];
  memmove(place + 1, place, (replica->segments.count - 1 - index) * sizeof *place);
  *place = segment;
  if (index > 0) {
    struct shadow_segment *before = replica->segments.items[--index];
    while (before->parsed_bytes > 0 &&
           stored_end(&replica->batches.items[kept_count - 1]) > base_offset)
      before->parsed_bytes = replica->batches.items[--kept_count].position;
  }
  reread(replica, kept_count, index, by_power_loss);
}

static void detach(struct shadow_segment *segment, bool by_power_loss) {
  struct shadow_replica *replica = segment->replica;
  size_t index = index_of(segment);
  struct shadow_segment **place = &replica->segments.items[index];
  memmove(place, place + 1, (--replica->segments.count - index) * sizeof *place);
  if (index < replica->segments.count)
    (*place)->parsed_bytes = 0;
  reread(replica, segment->first_batch, index > 0 ? index - 1 : 0, by_power_loss);
  segment->file->user = NULL;
  free(segment);
}

static struct shadow_append append(struct shadow_segment *segment) {
  struct shadow_replica *replica = segment->replica;
  size_t first_batch = replica->batches.count;
  if (UNLIKELY(segment != replica->segments.items[replica->segments.count - 1])) {
    change_segment(segment, segment->parsed_bytes, false);
    return (struct shadow_append){0};
  }
  parse_segment(segment, INT64_MAX, false);
  return (struct shadow_append){first_batch < replica->batches.count ? replica : NULL, first_batch};
}

struct shadow_append shadow_disk_changed(struct checks *checks, struct sim_node *node,
                                         const struct disk_change *change) {
  struct shadow_segment *segment = change->file->user;
  enum disk_change_kind kind = change->kind;
  if (kind == DISK_APPENDED)
    return segment ? append(segment) : (struct shadow_append){0};
  if (segment && (kind == DISK_TRUNCATED || kind == DISK_TORN))
    change_segment(segment, (size_t)change->position, change->by_power_loss);
  else if (segment)
    detach(segment, change->by_power_loss);
  if (kind == DISK_CREATED || kind == DISK_RENAMED)
    attach(checks, node, change->file, change->by_power_loss);
  return (struct shadow_append){0};
}

void shadow_power_lost(struct checks *checks, const struct sim_node *node) {
  HASH_EACH (struct shadow_replica, replica, model_node(checks, node)->replicas) {
    struct power_loss *loss = &replica->power_loss;
    if (!loss->counts)
      *loss = (struct power_loss){.counts = true, .lost_from = INT64_MAX};
    loss->has_registered = false;
    loss->held_end = max_i64(loss->held_end, batch_list_end(&replica->batches));
  }
}

const uint8_t *shadow_batch_bytes(const struct shadow_replica *replica, size_t index) {
  size_t at = replica->segments.count - 1;
  while (replica->segments.items[at]->first_batch > index)
    at--;
  return replica->segments.items[at]->file->contents.data + replica->batches.items[index].position;
}

int64_t shadow_snapshot_end(const struct shadow_replica *replica) {
  char *path = text_format(SIM_DATA_DIRECTORY "/%s", replica->folder);
  const struct sim_file *folder = disk_find(replica->node, path);
  free(path);
  int64_t end = 0;
  for (size_t i = 0; folder && i < disk_entry_count(folder); i++)
    end = max_i64(end, offset_in_name(disk_entry(folder, i)->name, ".checkpoint"));
  return end;
}
