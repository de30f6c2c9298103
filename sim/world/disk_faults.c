/* Disks that are full, slow, unreliable or rotten. */
#include "sim/world/storage.h"

enum { FLIPPED_BIT = 0x10 };

void disk_set_trouble(struct sim_node *node, struct disk_trouble trouble) {
  machine_of(node)->disk->trouble = trouble;
}

uint64_t disk_call_count(struct sim_node *node) {
  return machine_of(node)->disk->call_count;
}

void disk_flip_byte(struct sim_node *node, struct sim_file *file, size_t position) {
  ASSERT(position < file->contents.size);
  file->contents.data[position] ^= FLIPPED_BIT;
  digest_number(node->world, position);
  struct inode *inode = (struct inode *)file;
  if (!inode->rot)
    inode->rot = NEW(struct rot);
  *VECTOR_PUSH(&inode->rot->flips) = position;
}

struct bytes disk_as_written(const struct sim_file *file) {
  struct rot *rot = ((const struct inode *)file)->rot;
  if (LIKELY(!rot))
    return buffer_bytes(&file->contents);
  size_t known_size = rot->as_written.size;
  buffer_put(&rot->as_written, file->contents.data + known_size, file->contents.size - known_size);
  for (size_t i = 0; i < rot->flips.count; i++)
    if (rot->flips.items[i] >= known_size)
      rot->as_written.data[rot->flips.items[i]] ^= FLIPPED_BIT;
  return buffer_bytes(&rot->as_written);
}

void inode_forget_rot(struct inode *inode, size_t position) {
  struct rot *rot = inode->rot;
  if (LIKELY(!rot))
    return;
  rot->as_written.size = min_size(rot->as_written.size, position);
  size_t kept_count = 0;
  for (size_t i = 0; i < rot->flips.count; i++)
    if (rot->flips.items[i] < position)
      rot->flips.items[kept_count++] = rot->flips.items[i];
  rot->flips.count = kept_count;
  if (kept_count > 0)
    return;
  free(rot->flips.items);
  buffer_free(&rot->as_written);
  free(rot);
  inode->rot = NULL;
}

static error_code fail_by(struct disk *disk, enum fault_kind kind) {
  WORLD_NOTIFY(disk->world, on_disk_trouble, &disk->machine->node, kind);
  return disk_fail(disk,
                   kind == FAULT_DISK_FULL ? "No space left on device" : "Input/output error");
}

error_code disk_attempt(struct disk *disk, bool needs_room) {
  const struct disk_trouble *trouble = &disk->trouble;
  if (++disk->call_count == trouble->failing_call || happens(&disk->random, trouble->error_rate))
    return fail_by(disk, FAULT_DISK_ERRORS);
  return needs_room && trouble->is_full ? fail_by(disk, FAULT_DISK_FULL) : ERR_NONE;
}

error_code disk_attempt_sync(struct disk *disk) {
  if (happens(&disk->random, disk->trouble.sync_error_rate))
    return fail_by(disk, FAULT_FAILING_SYNC);
  return disk_attempt(disk, false);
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
