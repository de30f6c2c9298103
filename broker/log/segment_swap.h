/* Puts one new segment in the place of a run of rolled and synced ones, which begins and ends where
 * it does. Wherever a crash or power loss falls, recovery finds the old ones or the new one. */
#pragma once

#include "broker/log/log_internal.h"

struct segment_swap {
  struct log *log;
  struct segment *output; /* NULL unless it is being written, or has yet to take its place */
  int64_t base_offset;
  int64_t end_offset;
  size_t step;
  struct env_job *job; /* NULL to block */
};

/* Creates the empty output, to which the caller appends. */
error_code segment_swap_begin(struct segment_swap *swap, struct log *log, int64_t base_offset);

/* Takes steps until one leaves `job` running or fails, or the swap is complete. It comes to nothing
 * if the log's start has meanwhile left the first of the old segments behind. */
error_code segment_swap_continue(struct segment_swap *swap, struct env_job *job);

/* Completes the swap, blocking, if the output has taken its place, and otherwise drops the output.
 * The caller has cancelled the job. A zeroed or complete swap is left alone. */
error_code segment_swap_settle(struct segment_swap *swap);

/* For recovery, before any segment is loaded: removes what a swap that was cut short had replaced,
 * and the indexes that it may have torn. `listing` is kept up to date. */
error_code segment_swap_recover(struct log *log, struct folder_listing *listing);

/* For recovery, once those indexes have been rebuilt. */
error_code segment_swap_end_recovery(struct log *log, const struct folder_listing *listing);
