#include "broker/log/salvage_store.h"

#include <inttypes.h>

#include "broker/log/segment.h"
#include "broker/log/small_file.h"
#include "broker/log/trash.h"

enum { MAX_PAGE_BYTES = 8 << 20, REVIEW_INTERVAL_MS = 60000 };

/* ---- Listing ---- */

/* The note borrows from `contents`. */
static error_code load_note(const struct folder *folder, struct buffer *contents,
                            struct arena *arena, struct salvage_note **note) {
  error_code result = small_file_read(folder->env, folder->path, SALVAGE_NOTE_NAME, contents, NULL);
  *note = result == ERR_NONE ? salvage_note_decode(buffer_bytes(contents), arena) : NULL;
  if (result == ERR_NONE && !*note)
    return ERR_CORRUPT_MESSAGE;
  return result;
}

static error_code open_segment(const struct folder *folder, int64_t offset,
                               struct segment *segment) {
  *segment = (struct segment){.base_offset = offset};
  error_code result =
      folder_open(folder, file_name_of(FILE_BATCHES, offset).text, OPEN_EXISTING, &segment->file);
  if (result == ERR_NONE)
    segment->size_bytes = env_file_size(folder->env, segment->file);
  return result;
}

/* A crash can come before the last move, and the replica be taken from the broker meanwhile. */
static error_code check_size(const struct folder *folder, struct salvage_copy *copy) {
  struct folder_listing listing;
  int64_t size_bytes = 0;
  error_code result = folder_list(folder, &listing);
  for (size_t i = 0; result == ERR_NONE && i < listing.offsets[FILE_BATCHES].count; i++) {
    struct segment segment;
    result = open_segment(folder, listing.offsets[FILE_BATCHES].items[i], &segment);
    size_bytes += segment.size_bytes;
    if (segment.file)
      env_file_close(folder->env, segment.file);
  }
  folder_listing_free(&listing);
  if (size_bytes < copy->size_bytes) {
    copy->is_complete = false;
    copy->end_offset = copy->first_offset;
    copy->last_epoch = -1;
    copy->size_bytes = size_bytes;
  }
  return result;
}

static error_code list_folder(const struct folder *folder, struct arena *arena,
                              salvage_copies *copies) {
  struct buffer contents = {0};
  struct salvage_note *note;
  error_code result = load_note(folder, &contents, arena, &note);
  if (note)
    result = check_size(folder, &note->copy);
  if (note && result == ERR_NONE)
    *VECTOR_PUSH(copies) = note->copy;
  if (result == ERR_CORRUPT_MESSAGE)
    env_warn(folder->env,
             "%s/" SALVAGE_NOTE_NAME " is damaged, so that folder is not listed and "
             "never expires",
             folder->path);
  buffer_free(&contents);
  return result == ERR_FILE_NOT_FOUND || result == ERR_CORRUPT_MESSAGE ? ERR_NONE : result;
}

static error_code list_folders(struct salvage_store store, struct text_list *paths) {
  char *parent = text_format("%s/" SALVAGE_DIRECTORY, store.data_directory);
  *paths = (struct text_list){0};
  error_code result = env_list_directory(store.env, parent, paths);
  for (size_t i = 0; i < paths->count; i++) {
    char *name = paths->items[i];
    paths->items[i] = text_format("%s/%s", parent, name);
    free(name);
  }
  free(parent);
  return result == ERR_FILE_NOT_FOUND ? ERR_NONE : result;
}

/* An operator may have put an export beside the folders. */
static bool is_folder(struct env *env, const char *path) {
  struct env_file *file;
  if (env_file_open(env, path, OPEN_EXISTING, &file) != ERR_NONE)
    return true;
  env_file_close(env, file);
  return false;
}

error_code salvage_store_list(struct salvage_store store, struct arena *arena,
                              salvage_copies *copies) {
  struct text_list paths;
  error_code result = list_folders(store, &paths);
  for (size_t i = 0; result == ERR_NONE && i < paths.count; i++) {
    result = list_folder(&(struct folder){store.env, paths.items[i]}, arena, copies);
    if (result != ERR_NONE && !is_folder(store.env, paths.items[i]))
      result = ERR_NONE;
  }
  text_list_free(&paths);
  return result;
}

/* ---- Reading ---- */

struct reading {
  const struct read_salvage_copy_request *request;
  const struct salvage_note *note;
  struct salvage_page *page;
  struct buffer batches;
  struct buffer standings;
  int64_t left_bytes;
};

static void take_batch(struct reading *reading, const uint8_t *batch) {
  struct salvage_page *page = reading->page;
  reading->left_bytes -= (int64_t)batch_size(batch);
  if (batch_last_offset(batch) < page->next.offset)
    return;
  enum salvage_standing standing = salvage_count(reading->note, batch, &page->counts);
  if (standing == SALVAGE_LEFT_OUT)
    return;
  page->next.offset = batch_next_offset(batch);
  if (reading->request->only_counts)
    return;
  buffer_put(&reading->batches, batch, batch_size(batch));
  buffer_put_i8(&reading->standings, (int8_t)standing);
}

/* Moves the page's `next` on, to the start of the following file if this one is read through. */
static error_code read_segment(struct reading *reading, const struct folder *folder,
                               int64_t offset) {
  struct salvage_place *next = &reading->page->next;
  if (offset > next->file_offset)
    next->position = 0;
  next->file_offset = offset;
  struct segment segment;
  error_code result = open_segment(folder, offset, &segment);
  if (result != ERR_NONE)
    return result;
  struct segment_cursor cursor =
      segment_cursor_at(folder->env, &segment, min_i64(next->position, segment.size_bytes));
  bool ascends = true; /* the CRC leaves out the base offset */
  for (const uint8_t *batch;
       ascends && reading->left_bytes > 0 && (batch = segment_cursor_next_sound(&cursor));) {
    ascends = batch_base_offset(batch) >= segment.end_offset;
    segment.end_offset = batch_next_offset(batch);
    take_batch(reading, batch);
  }
  next->position = cursor.next_position;
  result = segment_cursor_close(&cursor);
  env_file_close(folder->env, segment.file);
  return ascends ? result : ERR_CORRUPT_MESSAGE;
}

static error_code read_segments(struct reading *reading, const struct folder *folder) {
  struct folder_listing listing;
  error_code result = folder_list(folder, &listing);
  const int64_t *offsets = listing.offsets[FILE_BATCHES].items;
  for (size_t i = 0;
       result == ERR_NONE && reading->left_bytes > 0 && i < listing.offsets[FILE_BATCHES].count;
       i++)
    if (offsets[i] >= reading->page->next.file_offset)
      result = read_segment(reading, folder, offsets[i]);
  reading->page->is_last = reading->left_bytes > 0;
  folder_listing_free(&listing);
  return result;
}

static error_code explain(const struct folder *folder, error_code result,
                          const struct salvage_page *page, struct error *error) {
  if (result == ERR_FILE_NOT_FOUND)
    return error_set(error, ERR_RESOURCE_NOT_FOUND, "%s has expired or was removed", folder->path);
  if (result == ERR_CORRUPT_MESSAGE)
    return error_set(error, result, "%s is damaged at or after offset %" PRId64, folder->path,
                     page->next.offset);
  if (result != ERR_NONE)
    return error_set(error, result, "cannot read %s: %s", folder->path,
                     env_file_error(folder->env));
  return ERR_NONE;
}

error_code salvage_store_read(struct salvage_store store,
                              const struct read_salvage_copy_request *request, struct arena *arena,
                              struct salvage_page *page, struct error *error) {
  struct folder folder = {store.env, salvage_path(store.data_directory, &request->key)};
  *page = (struct salvage_page){.next = request->place};
  page->next.position = max_i64(page->next.position, 0);
  struct buffer contents = {0};
  struct salvage_note *note;
  error_code result = load_note(&folder, &contents, arena, &note);
  /* The folder's name has only the beginning of a long topic name, and rights go by the whole. */
  if (note && !text_equal(note->copy.key.topic_name, request->key.topic_name))
    result = ERR_FILE_NOT_FOUND;
  struct reading reading = {request, note, page,
                            .left_bytes = min_i32(max_i32(request->max_bytes, 1), MAX_PAGE_BYTES)};
  if (result == ERR_NONE)
    result = read_segments(&reading, &folder);
  page->batches = arena_bytes(arena, buffer_bytes(&reading.batches));
  page->standings = arena_bytes(arena, buffer_bytes(&reading.standings));
  result = explain(&folder, result, page, error);
  buffer_free(&reading.batches);
  buffer_free(&reading.standings);
  buffer_free(&contents);
  free(folder.path);
  return result;
}

/* ---- Expiry ---- */

struct salvage_expiry {
  struct salvage_store store;
  int64_t retention_ms;
  struct trash *trash;
  struct env_timer timer;
  int64_t size_bytes;
};

static void discard(struct salvage_expiry *expiry, const struct folder *folder,
                    const struct salvage_key *key) {
  if (trash_put(expiry->trash, folder->path) != ERR_NONE)
    env_warn(folder->env, "cannot remove %s: %s", folder->path, env_file_error(folder->env));
  else if (key)
    env_emit(folder->env, &(struct event){.type = EVENT_SALVAGE_EXPIRED,
                                          .topic = key->topic_name,
                                          .topic_id = &key->topic_id,
                                          .partition = key->partition_index,
                                          .epoch = key->cut_epoch});
}

/* Whether its name ends in a topic id, as those do that the broker makes. */
static bool is_own(const struct folder *folder) {
  const char *dot = strrchr(folder->path, '.');
  struct uuid id;
  return dot && uuid_parse(dot + 1, &id);
}

/* Gives how long the folder has left, or 0. One without a note never held the only copy. */
static int64_t review_folder(struct salvage_expiry *expiry, const struct folder *folder) {
  struct buffer contents = {0};
  struct arena arena = {0};
  struct salvage_note *note;
  error_code result = load_note(folder, &contents, &arena, &note);
  int64_t left_ms = REVIEW_INTERVAL_MS;
  if (note && expiry->retention_ms > 0)
    left_ms = expiry->retention_ms - max_i64(env_wall_ms(folder->env) - note->copy.saved_ms, 0);
  if ((result == ERR_FILE_NOT_FOUND && is_own(folder)) || left_ms <= 0)
    discard(expiry, folder, note ? &note->copy.key : NULL);
  else if (note)
    expiry->size_bytes += note->copy.size_bytes;
  arena_free(&arena);
  buffer_free(&contents);
  return left_ms;
}

static void review(void *context) {
  struct salvage_expiry *expiry = context;
  struct env *env = expiry->store.env;
  struct text_list paths;
  bool is_due = list_folders(expiry->store, &paths) != ERR_NONE || paths.count > 0;
  int64_t wait_ms = REVIEW_INTERVAL_MS;
  expiry->size_bytes = 0;
  for (size_t i = 0; i < paths.count; i++) {
    int64_t left_ms = review_folder(expiry, &(struct folder){env, paths.items[i]});
    wait_ms = left_ms > 0 ? min_i64(wait_ms, left_ms) : wait_ms;
  }
  text_list_free(&paths);
  if (is_due)
    env_timer_start(env, &expiry->timer, wait_ms);
}

struct salvage_expiry *salvage_expiry_new(struct salvage_store store, int64_t retention_ms,
                                          struct trash *trash) {
  struct salvage_expiry *expiry = NEW(struct salvage_expiry);
  *expiry =
      (struct salvage_expiry){store, retention_ms, trash, .timer = env_timer_of(review, expiry)};
  review(expiry);
  return expiry;
}

void salvage_expiry_free(struct salvage_expiry *expiry) {
  if (expiry)
    env_timer_stop(expiry->store.env, &expiry->timer);
  free(expiry);
}

void salvage_expiry_review(struct salvage_expiry *expiry) {
  env_timer_start(expiry->store.env, &expiry->timer, 0);
}

int64_t salvage_expiry_size_bytes(const struct salvage_expiry *expiry) {
  return expiry->size_bytes;
}
