/* Disks that are full, slow, unreliable or rotten. */
#include "sim/world/storage.h"

void disk_set_trouble(struct sim_node *node, struct disk_trouble trouble) {
  machine_of(node)->disk->trouble = trouble;
}

uint64_t disk_call_count(struct sim_node *node) {
  return machine_of(node)->disk->call_count;
}

void disk_flip_byte(struct sim_node *node, struct sim_file *file, size_t position) {
  ASSERT(position < file->contents.size);
  file->contents.data[position] ^= 0x10;
  digest_number(node->world, position);
}

error_code disk_attempt(struct disk *disk, bool needs_room) {
  const struct disk_trouble *trouble = &disk->trouble;
  if (++disk->call_count == trouble->failing_call ||
      (UNLIKELY(trouble->error_rate > 0) &&
       (double)(random_next(&disk->random) >> 11) < trouble->error_rate * 0x1p53))
    return disk_fail(disk, "Input/output error");
  return needs_room && trouble->is_full ? disk_fail(disk, "No space left on device") : ERR_NONE;
}
