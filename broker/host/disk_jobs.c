#include "broker/host/disk_jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "broker/host/files.h"

enum {
  MAX_STARTED_SYNCS = 8,
  MAX_STARTED_PREFETCHES = 4,
  OTHER_THREADS = 2, /* for the reaper and for name lookups */
  PREFETCH_STEP_BYTES = 256 << 10,
};

struct disk_job {
  uv_work_t work;
  struct loop *loop;
  struct env_job *owner; /* NULL once cancelled */
  struct env_file *file; /* NULL if a directory could not be opened */
  /* Only these are the pool's to touch. */
  enum { JOB_SYNC_FILE, JOB_SYNC_DIRECTORY, JOB_PREFETCH } kind;
  int descriptor;
  int64_t position;
  size_t size;
  int failure; /* an errno */
  struct disk_job *prev, *next;
};

/* A read that copies nothing. Returns whether it covered the range. */
static bool send_nowhere(int descriptor, off_t position, size_t size) {
  int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (sink < 0)
    return false;
  bool is_done = sendfile(sink, descriptor, &position, size) == (ssize_t)size;
  close(sink);
  return is_done;
}

/* Reading is the one way to have pages cached that also waits until they are. */
static int read_through(int descriptor, int64_t position, size_t size) {
  if (send_nowhere(descriptor, position, size))
    return 0;
  void *scratch = memory_allocate(PREFETCH_STEP_BYTES);
  int failure = 0;
  for (size_t done = 0; done < size && failure == 0; done += PREFETCH_STEP_BYTES)
    if (descriptor_read(descriptor, position + (int64_t)done, scratch,
                        min_size(size - done, PREFETCH_STEP_BYTES)) < 0)
      failure = errno;
  free(scratch);
  return failure;
}

static void run_on_pool(uv_work_t *work) {
  struct disk_job *job = CONTAINER_OF(work, struct disk_job, work);
  if (job->descriptor < 0)
    return;
  job->failure = job->kind == JOB_PREFETCH
                     ? read_through(job->descriptor, job->position, job->size)
                     : descriptor_sync(job->descriptor, job->kind == JOB_SYNC_DIRECTORY);
}

static void disown(struct disk_job *job) {
  if (job->owner)
    job->owner->running = NULL;
  job->owner = NULL;
}

static void release(struct disk_job *job) {
  disown(job);
  if (job->descriptor >= 0)
    handle_unlock(job->loop->files, job->file);
  if (job->file)
    handle_release(job->loop->files, job->file);
  free(job);
}

static struct disk_lane *lane_of(const struct disk_job *job) {
  struct disk_jobs *jobs = job->loop->disk_jobs;
  return job->kind == JOB_PREFETCH ? &jobs->prefetches : &jobs->syncs;
}

static void start_waiting(struct loop *loop, struct disk_lane *lane);

static void finish(uv_work_t *work, int status) {
  struct disk_job *job = CONTAINER_OF(work, struct disk_job, work);
  struct loop *loop = job->loop;
  struct env_job *owner = job->owner;
  error_code result = ERR_NONE;
  if (job->failure != 0)
    result = files_fail(loop->files, job->failure);
  else if (job->kind == JOB_PREFETCH)
    file_note_prefetched(loop->files, job->file, job->position, job->size);
  struct disk_lane *lane = lane_of(job);
  DL_DELETE(lane->started, job);
  lane->started_count--;
  release(job);
  start_waiting(loop, lane);
  if (owner)
    owner->done(owner->context, result);
}

/* A job that has failed already goes through the pool too, and so is reported as any other. */
static void start_waiting(struct loop *loop, struct disk_lane *lane) {
  size_t max_count = lane == &loop->disk_jobs->syncs ? MAX_STARTED_SYNCS : MAX_STARTED_PREFETCHES;
  while (lane->waiting && lane->started_count < max_count) {
    struct disk_job *job = lane->waiting;
    DL_DELETE(lane->waiting, job);
    DL_APPEND(lane->started, job);
    lane->started_count++;
    if (job->file) {
      job->descriptor = handle_lock(loop->files, job->file);
      job->failure = job->descriptor < 0 ? errno : 0;
    }
    uv_queue_work(&loop->uv, &job->work, run_on_pool, finish);
  }
}

static void submit(struct env *env, struct env_job *owner, const struct disk_job *description) {
  struct loop *loop = loop_of(env);
  ASSERT(!env_job_is_running(owner));
  if (loop->is_halted)
    return;
  struct disk_job *job = memory_duplicate(description, sizeof *description);
  job->loop = loop;
  job->owner = owner;
  job->descriptor = -1;
  owner->running = job;
  if (job->file)
    handle_retain(job->file);
  struct disk_lane *lane = lane_of(job);
  DL_APPEND(lane->waiting, job);
  start_waiting(loop, lane);
}

static void file_prefetch(struct env *env, struct env_file *file, int64_t position, size_t size,
                          struct env_job *job) {
  submit(
      env, job,
      &(struct disk_job){.kind = JOB_PREFETCH, .file = file, .position = position, .size = size});
}

static void file_sync(struct env *env, struct env_file *file, struct env_job *job) {
  submit(env, job, &(struct disk_job){.kind = JOB_SYNC_FILE, .file = file});
}

static void sync_directory(struct env *env, const char *path, struct env_job *job) {
  struct files *files = loop_of(env)->files;
  struct env_file *directory = handle_open(files, path, O_RDONLY | O_DIRECTORY);
  int failure = directory ? 0 : errno;
  submit(env, job,
         &(struct disk_job){.kind = JOB_SYNC_DIRECTORY, .file = directory, .failure = failure});
  if (directory)
    handle_release(files, directory);
}

static void job_cancel(struct env *env, struct env_job *job) {
  disown(job->running);
}

static void halt_lane(struct disk_lane *lane) {
  struct disk_job *job, *next;
  DL_FOREACH_SAFE (lane->waiting, job, next)
    release(job);
  lane->waiting = NULL;
  DL_FOREACH (lane->started, job) {
    disown(job);
    uv_cancel((uv_req_t *)&job->work);
  }
}

void disk_jobs_halt(struct loop *loop) {
  halt_lane(&loop->disk_jobs->syncs);
  halt_lane(&loop->disk_jobs->prefetches);
}

void disk_jobs_size_pool(void) {
  char *count = text_format("%d", MAX_STARTED_SYNCS + MAX_STARTED_PREFETCHES + OTHER_THREADS);
  setenv("UV_THREADPOOL_SIZE", count, 0);
  free(count);
}

void disk_jobs_add_ops(struct env_ops *ops) {
  ops->file_prefetch = file_prefetch;
  ops->file_sync = file_sync;
  ops->sync_directory = sync_directory;
  ops->job_cancel = job_cancel;
}
