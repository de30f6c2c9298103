#include "broker/quorum/data_folder.h"

#include <inttypes.h>

#include "broker/log/small_file.h"
#include "broker/quorum/numbers_file.h"

#define META_FILE "meta.properties"
#define MARKER_FILE ".clean_shutdown"

enum { FORMAT_VERSION = 1 };

struct data_folder {
  struct env *env;
  const char *path;
  int32_t node_id;
  char *cluster_id;
  int64_t previous_epoch;
  struct small_file_job writing;
};

static error_code explain(const struct data_folder *folder, error_code result, const char *action,
                          struct error *error) {
  if (result == ERR_NONE)
    return ERR_NONE;
  return error_set(error, result, "cannot %s the data folder %s: %s", action, folder->path,
                   env_file_error(folder->env));
}

/* ---- meta.properties ---- */

static struct buffer meta_text(const struct data_folder *folder) {
  struct buffer text = {0};
  buffer_printf(&text, "format.version=%d\nnode.id=%d\n", FORMAT_VERSION, folder->node_id);
  if (folder->cluster_id)
    buffer_printf(&text, "cluster.id=%s\n", folder->cluster_id);
  return text;
}

/* Hidden files, the root of a file system and an interrupted formatting do not count. */
static error_code check_empty(struct data_folder *folder, struct error *error) {
  struct text_list names = {0};
  error_code result =
      explain(folder, env_list_directory(folder->env, folder->path, &names), "list", error);
  for (size_t i = 0; result == ERR_NONE && i < names.count; i++) {
    const char *name = names.items[i];
    if (name[0] != '.' && !text_equal(name, "lost+found") &&
        !text_equal(name, "server.properties") && !text_equal(name, META_FILE ".tmp"))
      result = error_set(error, ERR_UNSUPPORTED_DATA_FORMAT,
                         "%s holds %s but no " META_FILE ": log.dirs must name an empty folder, or "
                         "one that this broker formatted",
                         folder->path, name);
  }
  text_list_free(&names);
  return result;
}

/* The folder's own name lies in its parent. */
static error_code sync_parent(struct data_folder *folder, struct error *error) {
  size_t length = strlen(folder->path);
  while (length > 1 && folder->path[length - 1] == '/')
    length--;
  while (length > 0 && folder->path[length - 1] != '/')
    length--;
  char *parent = length > 0 ? text_copy_n(folder->path, max_size(1, length - 1)) : text_copy(".");
  error_code result = env_sync_directory_now(folder->env, parent);
  free(parent);
  return explain(folder, result, "sync the parent of", error);
}

static error_code format(struct data_folder *folder, struct error *error) {
  struct buffer text = meta_text(folder);
  bool failed =
      explain(folder, env_make_directory(folder->env, folder->path), "create", error) ||
      check_empty(folder, error) || sync_parent(folder, error) ||
      small_file_replace_now(folder->env, folder->path, META_FILE, buffer_bytes(&text), error);
  buffer_free(&text);
  return failed ? ERR_KAFKA_STORAGE_ERROR : ERR_NONE;
}

static error_code check_meta(struct data_folder *folder, const struct properties *meta,
                             struct error *error) {
  int64_t version, node_id;
  bool has_version = properties_get_number(meta, "format.version", &version) && version > 0;
  if (has_version && version > FORMAT_VERSION)
    return error_set(error, ERR_UNSUPPORTED_DATA_FORMAT,
                     "the data folder %s has format version %" PRId64
                     ", and this broker reads up to version %d: use a newer broker",
                     folder->path, version, FORMAT_VERSION);
  if (!has_version || !properties_get_number(meta, "node.id", &node_id))
    return error_set(error, ERR_UNSUPPORTED_DATA_FORMAT,
                     "%s/" META_FILE " lacks format.version or node.id: it is damaged, or was not "
                     "written by this broker",
                     folder->path);
  if (node_id != folder->node_id)
    return error_set(error, ERR_INVALID_CONFIG,
                     "the data folder %s belongs to node %" PRId64 ", but node.id is %d",
                     folder->path, node_id, folder->node_id);
  folder->cluster_id = text_copy(properties_get(meta, "cluster.id"));
  return ERR_NONE;
}

static error_code read_meta(struct data_folder *folder, struct error *error) {
  struct buffer text = {0};
  struct properties meta = {0};
  error_code result = small_file_read(folder->env, folder->path, META_FILE, &text, error);
  if (result == ERR_NONE) {
    if (properties_parse(&meta, buffer_bytes(&text), NULL) != ERR_NONE)
      properties_free(&meta);
    result = check_meta(folder, &meta, error);
  }
  properties_free(&meta);
  buffer_free(&text);
  return result;
}

static void on_meta_written(void *context, error_code result) {
  struct data_folder *folder = context;
  if (result != ERR_NONE)
    env_fatal(folder->env, "cannot store the cluster id in %s/" META_FILE, folder->path);
}

void data_folder_join_cluster(struct data_folder *folder, const char *cluster_id) {
  if (folder->cluster_id) {
    if (!text_equal(folder->cluster_id, cluster_id))
      env_fatal(folder->env, "the data folder %s belongs to cluster %s, but the quorum's is %s",
                folder->path, folder->cluster_id, cluster_id);
    return;
  }
  folder->cluster_id = text_copy(cluster_id);
  struct buffer text = meta_text(folder);
  small_file_replace(folder->env, folder->path, META_FILE, buffer_bytes(&text), &folder->writing);
  buffer_free(&text);
}

const char *data_folder_cluster_id(const struct data_folder *folder) {
  return folder->cluster_id;
}

/* ---- The clean-shutdown marker ---- */

static error_code take_marker(struct data_folder *folder, struct error *error) {
  struct buffer text = {0};
  error_code result = small_file_read(folder->env, folder->path, MARKER_FILE, &text, error);
  if (result == ERR_NONE) {
    int64_t epoch;
    if (checksummed_number(buffer_bytes(&text), "broker.epoch", &epoch))
      folder->previous_epoch = epoch;
    char *path = text_format("%s/" MARKER_FILE, folder->path);
    result = explain(folder, env_remove(folder->env, path), "remove " MARKER_FILE " from", error);
    free(path);
  }
  buffer_free(&text);
  if (result != ERR_NONE && result != ERR_FILE_NOT_FOUND)
    return result;
  /* Also if it is missing: a process may have removed it and crashed before this sync. */
  return explain(folder, env_sync_directory_now(folder->env, folder->path), "sync", error);
}

int64_t data_folder_previous_epoch(const struct data_folder *folder) {
  return folder->previous_epoch;
}

error_code data_folder_note_clean_shutdown(struct data_folder *folder, int64_t broker_epoch,
                                           struct error *error) {
  struct buffer text = {0};
  buffer_printf(&text, "broker.epoch=%" PRId64 "\n", broker_epoch);
  small_file_add_checksum(&text);
  error_code result =
      small_file_replace_now(folder->env, folder->path, MARKER_FILE, buffer_bytes(&text), error);
  buffer_free(&text);
  return result;
}

/* ---- Opening ---- */

struct data_folder *data_folder_open(struct env *env, const struct broker_config *config,
                                     struct error *error) {
  struct data_folder *folder = NEW(struct data_folder);
  *folder = (struct data_folder){
      .env = env,
      .path = config->data_directory,
      .node_id = config->node_id,
      .previous_epoch = NO_BROKER_EPOCH,
      .writing = {.done = on_meta_written, .context = folder},
  };
  error_code result = read_meta(folder, error);
  if (result == ERR_FILE_NOT_FOUND)
    result = format(folder, error);
  if (result == ERR_NONE && take_marker(folder, error) == ERR_NONE)
    return folder;
  data_folder_free(folder);
  return NULL;
}

void data_folder_free(struct data_folder *folder) {
  if (!folder)
    return;
  small_file_cancel(&folder->writing);
  free(folder->cluster_id);
  free(folder);
}
