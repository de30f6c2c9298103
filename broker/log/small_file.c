#include "broker/log/small_file.h"

#include <inttypes.h>
#include <stdio.h>

#include "broker/base/assert.h"
#include "broker/wire/crc32c.h"

enum { MAX_ENTRIES_BYTES = 4096 };

struct small_file_write {
  struct env *env;
  char *directory;
  char *path;
  char *temporary_path;
  struct env_file *file;
  struct small_file_job *job;
  struct env_job sync;
  struct env_timer failure_timer; /* keeps `done` out of the call that failed at once */
  struct buffer contents;         /* for the attempt that it makes */
};

static error_code explain(struct env *env, error_code result, const char *action, const char *path,
                          struct error *error) {
  if (result == ERR_NONE)
    return ERR_NONE;
  return error_set(error, result, "cannot %s %s: %s", action, path, env_file_error(env));
}

/* Leaves `*file` open if it could be opened. */
static error_code create(struct env *env, const char *path, struct bytes contents,
                         struct env_file **file) {
  struct env_file *opened = NULL;
  error_code result = env_file_open(env, path, OPEN_EMPTY, &opened);
  *file = result == ERR_NONE ? opened : NULL;
  if (result == ERR_NONE && contents.size > 0)
    result = env_file_append(env, opened, contents);
  return result;
}

/* ---- Replacing ---- */

static struct small_file_write *write_new(struct env *env, const char *directory,
                                          const char *name) {
  struct small_file_write *write = NEW(struct small_file_write);
  write->env = env;
  write->directory = text_copy(directory);
  write->path = text_format("%s/%s", directory, name);
  write->temporary_path = text_format("%s.tmp", write->path);
  return write;
}

static void write_free(struct small_file_write *write) {
  env_job_cancel(write->env, &write->sync);
  env_timer_stop(write->env, &write->failure_timer);
  if (write->file)
    env_file_close(write->env, write->file);
  buffer_free(&write->contents);
  free(write->directory);
  free(write->path);
  free(write->temporary_path);
  free(write);
}

static error_code move_into_place(struct small_file_write *write) {
  env_file_close(write->env, write->file);
  write->file = NULL;
  return env_rename(write->env, write->temporary_path, write->path);
}

static void warn_of_failure(const struct small_file_write *write) {
  env_warn(write->env, "cannot write %s: %s", write->path, env_file_error(write->env));
}

static void complete(struct small_file_write *write, error_code result) {
  struct small_file_job *job = write->job;
  small_file_cancel(job);
  job->done(job->context, result);
}

static void on_last_step(void *context, error_code result) {
  if (result != ERR_NONE)
    warn_of_failure(context);
  complete(context, result);
}

static void on_file_synced(void *context, error_code result) {
  struct small_file_write *write = context;
  if (result == ERR_NONE)
    result = move_into_place(write);
  if (result != ERR_NONE) {
    on_last_step(write, result);
    return;
  }
  write->sync.done = on_last_step;
  env_sync_directory(write->env, write->directory, &write->sync);
}

/* A second failure is the one to report, since `done` may ask the env for its cause. */
static void on_failure_timer(void *context) {
  struct small_file_write *write = context;
  if (write->file)
    env_file_close(write->env, write->file);
  if (create(write->env, write->temporary_path, buffer_bytes(&write->contents), &write->file))
    on_last_step(write, ERR_KAFKA_STORAGE_ERROR);
  else
    env_file_sync(write->env, write->file, &write->sync);
}

void small_file_replace(struct env *env, const char *directory, const char *name,
                        struct bytes contents, struct small_file_job *job) {
  ASSERT(!small_file_job_is_running(job));
  struct small_file_write *write = write_new(env, directory, name);
  write->job = job;
  write->sync = (struct env_job){.done = on_file_synced, .context = write};
  write->failure_timer = env_timer_of(on_failure_timer, write);
  job->running = write;
  if (create(env, write->temporary_path, contents, &write->file) == ERR_NONE) {
    env_file_sync(env, write->file, &write->sync);
  } else {
    buffer_put(&write->contents, contents.data, contents.size);
    env_timer_start(env, &write->failure_timer, 0);
  }
}

void small_file_cancel(struct small_file_job *job) {
  if (job->running)
    write_free(job->running);
  job->running = NULL;
}

error_code small_file_replace_now(struct env *env, const char *directory, const char *name,
                                  struct bytes contents, struct error *error) {
  struct small_file_write *write = write_new(env, directory, name);
  error_code result = create(env, write->temporary_path, contents, &write->file);
  if (result == ERR_NONE)
    result = env_file_sync_now(env, write->file);
  if (result == ERR_NONE)
    result = move_into_place(write);
  if (result == ERR_NONE)
    result = env_sync_directory_now(env, directory);
  explain(env, result, "write", write->path, error);
  write_free(write);
  return result;
}

/* ---- Plain writing and reading ---- */

error_code small_file_write_unsynced(struct env *env, const char *directory, const char *name,
                                     struct bytes contents, struct error *error) {
  char *path = text_format("%s/%s", directory, name);
  struct env_file *file;
  error_code result = explain(env, create(env, path, contents, &file), "write", path, error);
  if (file)
    env_file_close(env, file);
  free(path);
  return result;
}

error_code small_file_add_entry(struct env *env, const char *directory, const char *name,
                                struct bytes entry, struct error *error) {
  char *path = text_format("%s/%s", directory, name);
  struct env_file *file = NULL;
  error_code result = env_file_open(env, path, OPEN_OR_CREATE, &file);
  if (result != ERR_NONE) {
    file = NULL;
  } else if (env_file_size(env, file) + (int64_t)entry.size <= MAX_ENTRIES_BYTES) {
    result = env_file_append(env, file, entry);
  } else {
    env_file_close(env, file);
    file = NULL;
    result = env_remove(env, path);
    if (result == ERR_NONE)
      result = create(env, path, entry, &file);
  }
  explain(env, result, "write", path, error);
  if (file)
    env_file_close(env, file);
  free(path);
  return result;
}

error_code small_file_read(struct env *env, const char *directory, const char *name,
                           struct buffer *contents, struct error *error) {
  char *path = text_format("%s/%s", directory, name);
  struct env_file *file = NULL;
  contents->size = 0;
  error_code result = env_file_open(env, path, OPEN_EXISTING, &file);
  if (result == ERR_NONE) {
    size_t size = (size_t)env_file_size(env, file);
    if (size > 0)
      result = env_file_read(env, file, 0, buffer_reserve(contents, size), size);
    contents->size = result == ERR_NONE ? size : 0;
    env_file_close(env, file);
  }
  explain(env, result, "read", path, error);
  free(path);
  return result;
}

/* ---- Checksums ---- */

enum { CHECKSUM_LINE_BYTES = sizeof "#crc32c=XXXXXXXX\n" - 1 };

static void format_checksum(struct bytes text, char line[CHECKSUM_LINE_BYTES + 1]) {
  (void)snprintf(line, CHECKSUM_LINE_BYTES + 1, "#crc32c=%08" PRIx32 "\n", crc32c(text));
}

void small_file_add_checksum(struct buffer *contents) {
  char line[CHECKSUM_LINE_BYTES + 1];
  format_checksum(buffer_bytes(contents), line);
  buffer_put(contents, line, CHECKSUM_LINE_BYTES);
}

static bool ends_with_checksum(struct bytes contents) {
  if (contents.size < CHECKSUM_LINE_BYTES)
    return false;
  struct bytes text = {contents.data, contents.size - CHECKSUM_LINE_BYTES};
  char line[CHECKSUM_LINE_BYTES + 1];
  format_checksum(text, line);
  return memcmp(text.data + text.size, line, CHECKSUM_LINE_BYTES) == 0;
}

bool small_file_strip_checksum(struct buffer *contents) {
  if (!ends_with_checksum(buffer_bytes(contents)))
    return false;
  contents->size -= CHECKSUM_LINE_BYTES;
  return true;
}

/* ---- Reading entries ---- */

static struct bytes last_lines(struct bytes text, int count) {
  size_t start = text.size;
  for (; start > 0; start--)
    if (text.data[start - 1] == '\n' && count-- == 0)
      break;
  return bytes_skip(text, start);
}

/* If this fails, so will the next write, which reports it. */
static void cut_file(struct env *env, const char *directory, const char *name, size_t size) {
  ENV_PROBE(env, "small file: torn entry");
  char *path = text_format("%s/%s", directory, name);
  struct env_file *file;
  if (env_file_open(env, path, OPEN_EXISTING, &file) == ERR_NONE) {
    (void)env_file_truncate(env, file, (int64_t)size);
    env_file_close(env, file);
  }
  free(path);
}

bool small_file_recover_entry(struct env *env, const char *directory, const char *name,
                              int line_count, struct buffer *entry) {
  if (small_file_read(env, directory, name, entry, NULL) != ERR_NONE)
    return false;
  struct bytes sound = {entry->data, min_size(entry->size, MAX_ENTRIES_BYTES)};
  while (sound.size > 0 &&
         (sound.data[sound.size - 1] != '\n' || !ends_with_checksum(last_lines(sound, line_count))))
    sound.size--;
  if (sound.size < entry->size)
    cut_file(env, directory, name, sound.size);
  if (sound.size == 0)
    return false;
  struct bytes last = last_lines(sound, line_count);
  entry->size = last.size - CHECKSUM_LINE_BYTES;
  memmove(entry->data, last.data, entry->size);
  return true;
}
