/* Copies a simulated data folder to the real disk. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "sim/world/disk.h"

static error_code fail(const char *action, const char *path, struct error *error) {
  return error_set(error, ERR_KAFKA_STORAGE_ERROR, "cannot %s %s: %s", action, path,
                   strerror(errno));
}

error_code make_real_directories(const char *path, struct error *error) {
  size_t length = strlen(path);
  error_code code = ERR_NONE;
  for (size_t end = 1; end <= length && !code; end++) {
    if (end < length && path[end] != '/')
      continue;
    char *prefix = text_copy_n(path, end);
    if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
      code = fail("make the folder", prefix, error);
    free(prefix);
  }
  return code;
}

static error_code export_file(const struct buffer *contents, const char *path,
                              struct error *error) {
  FILE *stream = fopen(path, "wb");
  if (!stream)
    return fail("write", path, error);
  bool written = contents->size == 0 || fwrite(contents->data, contents->size, 1, stream) == 1;
  if (fclose(stream) != 0 || !written)
    return fail("write", path, error);
  return ERR_NONE;
}

static error_code export_tree(const struct sim_file *file, const char *path, struct error *error) {
  if (!file->is_directory)
    return export_file(&file->contents, path, error);
  error_code code = make_real_directories(path, error);
  for (size_t i = 0; i < disk_entry_count(file) && !code; i++) {
    const struct sim_file *entry = disk_entry(file, i);
    /* An ordinary name on the simulated disk, but the way out of the folder on a real one. */
    if (text_equal(entry->name, ".."))
      return error_set(error, ERR_KAFKA_STORAGE_ERROR, "cannot write an entry named .. in %s",
                       path);
    char *entry_path = text_format("%s/%s", path, entry->name);
    code = export_tree(entry, entry_path, error);
    free(entry_path);
  }
  return code;
}

error_code disk_export(const struct sim_node *node, const char *directory, struct error *error) {
  if (!*directory)
    return error_set(error, ERR_KAFKA_STORAGE_ERROR, "the folder to write to has an empty name");
  const struct sim_file *data = disk_find(node, SIM_DATA_DIRECTORY);
  if (!data)
    return make_real_directories(directory, error);
  return export_tree(data, directory, error);
}
