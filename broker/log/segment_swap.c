/* N.swap marks the time in which N.log may be the new segment while the segments that it covers
 * are still there, or its indexes are not its own. Each sync keeps two changes in their order. */
#include "broker/log/segment_swap.h"

static const unsigned INDEX_FILES = SEGMENT_FILES & ~(1U << FILE_BATCHES);

static error_code sync_file(struct segment_swap *swap, struct env_file *file) {
  if (!swap->job)
    return env_file_sync_now(swap->log->folder.env, file);
  env_file_sync(swap->log->folder.env, file, swap->job);
  return ERR_NONE;
}

static error_code sync_index(struct segment_swap *swap, enum file_kind kind) {
  const struct folder *folder = &swap->log->folder;
  struct env_file *file;
  error_code result =
      folder_open(folder, file_name_of(kind, swap->base_offset).text, OPEN_EXISTING, &file);
  if (result != ERR_NONE)
    return result == ERR_FILE_NOT_FOUND ? ERR_NONE : result;
  result = sync_file(swap, file);
  env_file_close(folder->env, file);
  return result;
}

static error_code drop_output(struct segment_swap *swap) {
  segment_free(swap->output, swap->log->folder.env);
  swap->output = NULL;
  return folder_remove(&swap->log->folder, FILE_REWRITTEN, swap->base_offset);
}

/* ---- Steps ---- */

static error_code sync_output(struct segment_swap *swap) {
  swap->end_offset = swap->output->end_offset;
  return sync_file(swap, swap->output->file);
}

static error_code mark(struct segment_swap *swap) {
  return folder_write(&swap->log->folder, FILE_SWAP_MARKER, swap->base_offset, (struct bytes){0});
}

static error_code sync_names(struct segment_swap *swap) {
  const struct folder *folder = &swap->log->folder;
  if (!swap->job)
    return folder_barrier(folder);
  env_sync_directory(folder->env, folder->path, swap->job);
  return ERR_NONE;
}

/* The old files stay readable for the slices that are queued, since none is shortened. */
static void replace_in_memory(struct log *log, struct segment *output) {
  struct segment **segments = log->segments.items;
  size_t first = log_segment_index(log, output->base_offset);
  size_t after = first;
  for (; segments[after]->base_offset < output->end_offset; after++) {
    output->last_write_ms = max_i64(output->last_write_ms, segments[after]->last_write_ms);
    segment_free(segments[after], log->folder.env);
  }
  output->first_write_ms = output->last_write_ms;
  segments[first] = output;
  memmove(segments + first + 1, segments + after,
          (log->segments.count - after) * sizeof(struct segment *));
  log->segments.count -= after - first - 1;
  if (log->recent.from_offset < output->end_offset)
    recent_batches_reset(&log->recent, log->bounds.end_offset);
}

/* Writing over the old ones would free their blocks at once, and make the node wait for that. */
static error_code replace_indexes(const struct folder *folder, struct segment *output) {
  error_code result = folder_remove(folder, FILE_OFFSET_INDEX, output->base_offset);
  if (result == ERR_NONE)
    result = folder_remove(folder, FILE_TIME_INDEX, output->base_offset);
  if (result == ERR_NONE)
    result = segment_save_index(output, folder);
  if (result != ERR_NONE)
    return result;
  return aborted_index_save(&output->aborted, folder, output->base_offset);
}

static error_code take_place(struct segment_swap *swap) {
  struct log *log = swap->log;
  struct segment *output = swap->output;
  if (log->segments.items[0]->base_offset > swap->base_offset) {
    ENV_PROBE(log->folder.env, "cleaner: start offset passed a swap");
    swap->end_offset = swap->base_offset;
    return drop_output(swap);
  }
  error_code result = folder_rename(&log->folder, FILE_REWRITTEN, FILE_BATCHES, swap->base_offset);
  if (result != ERR_NONE)
    return result;
  swap->output = NULL;
  replace_in_memory(log, output);
  return replace_indexes(&log->folder, output);
}

static error_code remove_covered(struct segment_swap *swap) {
  return folder_remove_range(&swap->log->folder, SEGMENT_FILES | SNAPSHOT_FILES,
                             swap->base_offset + 1, swap->end_offset - 1);
}

static error_code sync_offset_index(struct segment_swap *swap) {
  return sync_index(swap, FILE_OFFSET_INDEX);
}

static error_code sync_time_index(struct segment_swap *swap) {
  return sync_index(swap, FILE_TIME_INDEX);
}

static error_code sync_aborted_index(struct segment_swap *swap) {
  return sync_index(swap, FILE_ABORTED_INDEX);
}

static error_code sync_aborted_checksum(struct segment_swap *swap) {
  return sync_index(swap, FILE_ABORTED_CHECKSUM);
}

static error_code unmark(struct segment_swap *swap) {
  return folder_remove(&swap->log->folder, FILE_SWAP_MARKER, swap->base_offset);
}

static error_code (*const STEPS[])(struct segment_swap *swap) = {
    sync_output,        mark,
    sync_names,         take_place,
    sync_names,         remove_covered,
    sync_offset_index,  sync_time_index,
    sync_aborted_index, sync_aborted_checksum,
    sync_names,         unmark,
};

/* Where the steps begin that an index must pass once it has been written. */
enum { FIRST_STEP_AFTER_PLACING = 4 };

/* ---- The whole ---- */

error_code segment_swap_begin(struct segment_swap *swap, struct log *log, int64_t base_offset) {
  *swap = (struct segment_swap){log, segment_new(base_offset), .base_offset = base_offset};
  return folder_open(&log->folder, file_name_of(FILE_REWRITTEN, base_offset).text, OPEN_EMPTY,
                     &swap->output->file);
}

error_code segment_swap_continue(struct segment_swap *swap, struct env_job *job) {
  swap->job = job;
  error_code result = ERR_NONE;
  while (result == ERR_NONE && swap->step < COUNT_OF(STEPS) && !(job && env_job_is_running(job)))
    result = STEPS[swap->step++](swap);
  return result;
}

error_code segment_swap_settle(struct segment_swap *swap) {
  if (swap->output) {
    swap->step = COUNT_OF(STEPS);
    error_code result = drop_output(swap);
    return result != ERR_NONE ? result : unmark(swap);
  }
  if (!swap->log || swap->step == COUNT_OF(STEPS))
    return ERR_NONE;
  ENV_PROBE(swap->log->folder.env, "cleaner: swap completed in a hurry");
  swap->step = FIRST_STEP_AFTER_PLACING;
  return segment_swap_continue(swap, NULL);
}

/* ---- Recovery ---- */

static error_code find_end(struct segment_swap *swap) {
  struct env *env = swap->log->folder.env;
  struct segment segment = {0};
  error_code result =
      folder_open(&swap->log->folder, file_name_of(FILE_BATCHES, swap->base_offset).text,
                  OPEN_EXISTING, &segment.file);
  if (result != ERR_NONE)
    return result == ERR_FILE_NOT_FOUND ? ERR_NONE : result;
  segment.size_bytes = env_file_size(env, segment.file);
  struct segment_cursor cursor = segment_cursor_at(env, &segment, 0);
  for (const uint8_t *batch; (batch = segment_cursor_next_sound(&cursor));)
    swap->end_offset = batch_next_offset(batch);
  result = segment_cursor_close(&cursor);
  env_file_close(env, segment.file);
  return result == ERR_CORRUPT_MESSAGE ? ERR_NONE : result;
}

static error_code recover_one(struct log *log, int64_t base_offset) {
  ENV_PROBE(log->folder.env, "cleaner: swap recovered");
  struct segment_swap swap = {log, .base_offset = base_offset};
  error_code result = find_end(&swap);
  if (result == ERR_NONE)
    result = sync_names(&swap);
  if (result == ERR_NONE)
    result = remove_covered(&swap);
  if (result != ERR_NONE)
    return result;
  return folder_remove_range(&log->folder, INDEX_FILES, base_offset, base_offset);
}

error_code segment_swap_recover(struct log *log, struct folder_listing *listing) {
  size_t count = listing->offsets[FILE_SWAP_MARKER].count;
  error_code result = ERR_NONE;
  if (listing->offsets[FILE_REWRITTEN].count > 0)
    result = folder_remove_range(&log->folder, 1U << FILE_REWRITTEN, 0, INT64_MAX);
  for (size_t i = 0; result == ERR_NONE && i < count; i++)
    result = recover_one(log, listing->offsets[FILE_SWAP_MARKER].items[i]);
  if (result != ERR_NONE || count == 0)
    return result;
  folder_listing_free(listing);
  return folder_list(&log->folder, listing);
}

error_code segment_swap_end_recovery(struct log *log, const struct folder_listing *listing) {
  error_code result = ERR_NONE;
  for (size_t i = 0; result == ERR_NONE && i < listing->offsets[FILE_SWAP_MARKER].count; i++) {
    struct segment_swap swap = {log, .base_offset = listing->offsets[FILE_SWAP_MARKER].items[i],
                                .step = FIRST_STEP_AFTER_PLACING};
    result = segment_swap_continue(&swap, NULL);
  }
  return result;
}
