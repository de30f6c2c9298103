/* What a power loss leaves of a disk. Each directory keeps its name changes up to some point, and
 * each file its durable contents with some of the rest, whole or damaged. */
#include "sim/world/storage.h"

enum { HARSH_ODDS = 3, NAME_SURVIVAL_ODDS = 3 };

struct power_loss {
  struct disk *disk;
  bool is_harsh; /* nothing survives that was not durable */
  bool always_tears;
};

/* ---- Names ---- */

static bool is_durable_in(const struct inode *directory, const struct name_change *change) {
  return directory && directory->durable_sequence >= change->sequence;
}

static void make_durable_in(struct inode *directory, const struct name_change *change) {
  if (directory && !is_durable_in(directory, change))
    directory->durable_sequence = change->sequence;
}

static void undo(struct name_change *change) {
  if (change->to)
    inode_detach(change->inode);
  if (change->replaced)
    inode_attach(change->to, change->replaced);
  if (change->from) {
    text_replace(&change->inode->file.name, change->old_name);
    inode_attach(change->from, change->inode);
  }
}

/* A change that survives needs all the earlier ones in the directories that it touches. */
static void keep_or_undo(const struct power_loss *loss, struct name_change *change) {
  bool changes_directory = change->from && change->to && change->from != change->to;
  struct inode *moved = changes_directory ? change->inode : NULL;
  bool survives = is_durable_in(change->from, change) || is_durable_in(change->to, change) ||
                  (moved && moved->file.is_directory && is_durable_in(moved, change)) ||
                  (!loss->is_harsh && random_one_in(&loss->disk->random, NAME_SURVIVAL_ODDS));
  if (!survives) {
    undo(change);
    return;
  }
  make_durable_in(change->from, change);
  make_durable_in(change->to, change);
  make_durable_in(moved, change);
}

static void lose_name_changes(const struct power_loss *loss) {
  struct disk *disk = loss->disk;
  disk_expire_changes(disk);
  while (disk->changes) {
    struct name_change *latest = disk->changes->prev;
    keep_or_undo(loss, latest);
    disk_forget_change(disk, latest);
  }
}

static void empty_directory(struct inode *directory) {
  while (directory && directory->entries.count > 0) {
    struct inode *last = directory->entries.items[directory->entries.count - 1];
    empty_directory(last);
    inode_detach(last);
  }
}

/* ---- Contents ---- */

enum tear { TEAR_DROP, TEAR_KEEP, TEAR_PARTIAL, TEAR_ZEROS, TEAR_GARBAGE, TEAR_COUNT };

/* Returns how many bytes at the file's start are as they were. */
static size_t tear_contents(const struct power_loss *loss, struct inode *inode) {
  struct random_stream *random = &loss->disk->random;
  struct buffer *contents = &inode->file.contents;
  enum tear tear = loss->is_harsh ? TEAR_DROP : (enum tear)random_below(random, TEAR_COUNT);
  if (loss->always_tears)
    tear = (enum tear)random_between(random, TEAR_PARTIAL, TEAR_GARBAGE);
  if (tear == TEAR_DROP) {
    contents->size = inode->clean_size;
    buffer_put(contents, inode->truncated.data, inode->truncated.size);
    return inode->clean_size;
  }
  if (tear == TEAR_KEEP)
    return contents->size;
  size_t intact = inode->clean_size + random_below(random, contents->size - inode->clean_size);
  size_t damaged = tear == TEAR_PARTIAL ? 0 : random_below(random, contents->size - intact + 1);
  contents->size = intact + damaged;
  for (size_t i = intact; i < contents->size; i++)
    contents->data[i] = tear == TEAR_ZEROS ? 0 : (uint8_t)random_next(random);
  return intact;
}

/* Returns the position from which the file has changed, or -1. */
static int64_t lose_contents(const struct power_loss *loss, struct inode *inode) {
  const struct buffer *contents = &inode->file.contents;
  size_t old_size = contents->size;
  inode_write_back_if_due(inode, loss->disk->world->now_us);
  size_t intact = inode->write_back_us != 0 ? tear_contents(loss, inode) : old_size;
  inode_forget_rot(inode, intact);
  inode->clean_size = contents->size;
  inode_mark_durable(inode, contents->size);
  inode->cold_size = inode->next_cold_size = contents->size;
  inode->warm_until_us = 0;
  digest_number(loss->disk->world, intact ^ contents->size << 32);
  return intact == old_size && intact == contents->size ? -1 : (int64_t)intact;
}

/* ---- Telling the observers ---- */

struct outcome {
  struct inode *inode;
  char *old_path;  /* NULL for a file that comes back */
  int64_t torn_at; /* or -1 */
};

struct outcomes {
  struct outcome *items;
  size_t count, capacity;
};

/* Adds the files in the tree that are not listed. */
static void list_files(struct disk *disk, struct outcomes *outcomes, bool with_paths) {
  struct inode_list files = {0};
  inode_collect_files(disk->root, &files);
  for (size_t i = 0; i < files.count; i++) {
    struct inode *inode = files.items[i];
    if (!inode->is_listed)
      *VECTOR_PUSH(outcomes) =
          (struct outcome){inode_retain(inode), with_paths ? disk_path(&inode->file) : NULL, -1};
    inode->is_listed = true;
  }
  free(files.items);
}

static void tell(struct disk *disk, const struct outcome *outcome, enum disk_change_kind kind) {
  disk_notify(disk, &(struct disk_change){.kind = kind,
                                          .file = &outcome->inode->file,
                                          .position = kind == DISK_TORN ? outcome->torn_at : 0,
                                          .by_power_loss = true});
}

static void tell_of_survivor(struct disk *disk, const struct outcome *outcome) {
  if (!outcome->old_path) {
    tell(disk, outcome, DISK_CREATED);
    return;
  }
  char *path = disk_path(&outcome->inode->file);
  if (!text_equal(path, outcome->old_path))
    tell(disk, outcome, DISK_RENAMED);
  if (outcome->torn_at >= 0)
    tell(disk, outcome, DISK_TORN);
  free(path);
}

size_t disk_lose_power(struct disk *disk, enum power_damage damage) {
  struct power_loss loss = {disk, .always_tears = damage == DAMAGE_TEARS};
  loss.is_harsh = !loss.always_tears && random_one_in(&disk->random, HARSH_ODDS);
  size_t changed_count = 0;
  struct outcomes outcomes = {0};
  list_files(disk, &outcomes, true);
  lose_name_changes(&loss);
  if (damage == DAMAGE_WIPES)
    empty_directory(disk_locate(disk, SIM_DATA_DIRECTORY).inode);
  list_files(disk, &outcomes, false);
  for (size_t i = 0; i < outcomes.count; i++)
    if (outcomes.items[i].inode->parent)
      outcomes.items[i].torn_at = lose_contents(&loss, outcomes.items[i].inode);
  /* Removals first, so that no two files seem to have one path. */
  for (size_t i = 0; i < outcomes.count; i++)
    if (!outcomes.items[i].inode->parent)
      tell(disk, &outcomes.items[i], DISK_REMOVED);
  for (size_t i = 0; i < outcomes.count; i++) {
    struct outcome *outcome = &outcomes.items[i];
    if (outcome->inode->parent)
      tell_of_survivor(disk, outcome);
    changed_count += !outcome->inode->parent || outcome->torn_at >= 0;
    outcome->inode->is_listed = false;
    inode_release(outcome->inode);
    free(outcome->old_path);
  }
  free(outcomes.items);
  return changed_count;
}
