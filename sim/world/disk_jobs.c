/* Syncs and prefetches, which take time and end in any order. */
#include "sim/world/storage.h"

#define WARM_US (10 * SECOND_US)

enum {
  MIN_LATENCY_US = 200,
  MAX_USUAL_LATENCY_US = 3000,
  MAX_SLOW_LATENCY_US = 60000,
  SLOW_ODDS = 100,
};

struct disk_job {
  struct disk *disk;
  struct env_job *job;
  void (*work)(const struct disk_job *job);
  struct inode *inode;  /* NULL if it was not found */
  uint64_t mark;        /* the size or name change to make durable, or the position to read */
  uint32_t truncations; /* of the file when the job began */
  struct env_timer timer;
  struct disk_job *prev, *next;
};

static void job_free(struct disk_job *job) {
  job->job->running = NULL;
  timer_heap_disarm(&job->disk->world->queue, &job->timer);
  DL_DELETE(job->disk->jobs, job);
  inode_release(job->inode);
  free(job);
}

static void prefetch(const struct disk_job *job);

static error_code attempt(const struct disk_job *job) {
  return job->work == prefetch ? disk_attempt(job->disk, false) : disk_attempt_sync(job->disk);
}

static void finish(void *context) {
  struct disk_job *job = context;
  struct env_job *owner = job->job;
  error_code result = job->inode ? attempt(job) : disk_not_found(job->disk);
  if (result == ERR_NONE)
    job->work(job);
  job_free(job);
  owner->done(owner->context, result);
}

const struct env_job *disk_job_of(const struct env_timer *timer) {
  return timer->fire == finish ? ((const struct disk_job *)timer->context)->job : NULL;
}

static void start(struct disk *disk, struct env_job *owner, void (*work)(const struct disk_job *),
                  struct inode *inode, uint64_t mark) {
  ASSERT(!env_job_is_running(owner));
  struct disk_job *job = NEW(struct disk_job);
  *job = (struct disk_job){.disk = disk,
                           .job = owner,
                           .work = work,
                           .inode = inode_retain(inode),
                           .mark = mark,
                           .truncations = inode ? inode->truncations : 0,
                           .timer = env_timer_of(finish, job)};
  owner->running = job;
  DL_APPEND(disk->jobs, job);
  bool is_slow = random_one_in(&disk->random, SLOW_ODDS);
  int64_t latency_us = random_between(&disk->random, MIN_LATENCY_US,
                                      is_slow ? MAX_SLOW_LATENCY_US : MAX_USUAL_LATENCY_US);
  latency_us += disk->trouble.latency_us;
  if (disk->trouble.latency_us > 0)
    WORLD_NOTIFY(disk->world, on_disk_trouble, &disk->machine->node, FAULT_SLOW_DISK);
  world_schedule(disk->world, &disk->machine->env, &job->timer, disk->world->now_us + latency_us);
}

void storage_cancel_job(struct env *env, struct env_job *job) {
  job_free(job->running);
}

void disk_cancel_jobs(struct disk *disk) {
  struct disk_job *job, *next;
  DL_FOREACH_SAFE (disk->jobs, job, next) {
    job_free(job);
  }
}

/* ---- Files ---- */

static void prefetch(const struct disk_job *job) {
  job->inode->cold_size = min_size(job->inode->cold_size, job->mark);
  job->inode->warm_until_us = job->disk->world->now_us + WARM_US;
}

void storage_prefetch(struct env *env, struct env_file *file, int64_t position, size_t size,
                      struct env_job *job) {
  start(file->disk, job, prefetch, file->inode, (uint64_t)position);
}

/* What was appended meanwhile stays at risk. After a truncation the old size means nothing, and
 * the sync, as any may, takes in all that is there. */
static void sync_file(const struct disk_job *job) {
  struct inode *inode = job->inode;
  inode_mark_durable(inode, inode->truncations == job->truncations ? job->mark
                                                                   : inode->file.contents.size);
}

void storage_sync(struct env *env, struct env_file *file, struct env_job *job) {
  start(file->disk, job, sync_file, file->inode, file->inode->file.contents.size);
}

error_code storage_sync_now(struct env *env, struct env_file *file) {
  if (UNLIKELY(disk_attempt_sync(file->disk)))
    return ERR_KAFKA_STORAGE_ERROR;
  inode_mark_durable(file->inode, file->inode->file.contents.size);
  return ERR_NONE;
}

/* ---- Directories ---- */

static void sync_directory(const struct disk_job *job) {
  if (job->mark > job->inode->durable_sequence)
    job->inode->durable_sequence = job->mark;
}

void storage_sync_directory(struct env *env, const char *path, struct env_job *job) {
  struct disk *disk = disk_of(env);
  start(disk, job, sync_directory, disk_locate(disk, path).inode, disk->sequence);
}

error_code storage_sync_directory_now(struct env *env, const char *path) {
  struct disk *disk = disk_of(env);
  struct inode *directory = disk_locate(disk, path).inode;
  if (!directory)
    return disk_not_found(disk);
  if (UNLIKELY(disk_attempt_sync(disk)))
    return ERR_KAFKA_STORAGE_ERROR;
  directory->durable_sequence = disk->sequence;
  return ERR_NONE;
}
