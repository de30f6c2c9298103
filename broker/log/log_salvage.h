/* Keeps what a mirror's cut is about to take from a log: the records from the cut's offset on, and
 * those below it whose transaction the cut leaves undecided. All these calls may block. */
#pragma once

#include "broker/log/log.h"
#include "broker/log/salvage_note.h"

/* Counts what a cut at `cut_offset` would keep. It reads the header of each such batch. */
error_code log_salvage_preview(struct log *log, int64_t cut_offset, struct salvage_counts *counts);

/* Whether that is anything. It says yes if it cannot read the log. */
bool log_salvage_is_needed(struct log *log, int64_t cut_offset);

struct log_salvage {
  struct salvage_key key;
  const char *mirror_name;
  int64_t cut_offset;
  /* Of the log of the leader that asked for the cut. */
  int64_t start_offset;
  int64_t end_offset;
  int32_t last_epoch;
  bool is_leader;
};

/* Makes a durable copy of what the log shares with that leader's, and reports it. Whole segments
 * are moved, so the log must next be truncated at or below the cut's offset. It can be repeated
 * after a crash at any point, as long as nothing was appended. */
error_code log_salvage(struct log *log, const struct log_salvage *salvage, struct error *error);
