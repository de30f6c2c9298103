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

static int64_t used_bytes(const struct sim_file *file) {
  int64_t size_bytes = (int64_t)file->contents.size;
  for (size_t i = 0; file->is_directory && i < disk_entry_count(file); i++)
    size_bytes += used_bytes(disk_entry(file, i));
  return size_bytes;
}

/* Only a fault fills a disk, so its size is nominal. */
error_code storage_space(struct env *env, const char *path, int64_t *total, int64_t *usable) {
  struct disk *disk = disk_of(env);
  const struct inode *inode = disk_locate(disk, path).inode;
  if (!inode)
    return disk_not_found(disk);
  *total = INT64_C(1) << 40;
  *usable = disk->trouble.is_full ? 0 : *total - used_bytes(&inode->file);
  return ERR_NONE;
}
