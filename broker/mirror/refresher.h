/* One mirror's periodic work: topics first, then group offsets. Every broker has a refresher for
 * each mirror, and only the coordinator of the mirror's name lets its own run. */
#pragma once

#include "broker/mirror/source.h"

struct refresher {
  struct source *source;
  struct env_timer timer;
  int64_t due_ms;
  bool is_running;
  bool is_complete;
  char *last_warning;
};

/* Its tasks are the context's, so at the end only refresher_free() is needed. */
void refresher_init(struct refresher *refresher, struct source *source);
void refresher_free(struct refresher *refresher);

/* Runs it soon, as after a start. */
void refresher_wake(struct refresher *refresher);
