/* Watches a second run of a failure, now that its subjects are known, and collects for each the
 * records concerned and the steps that led there. */
#pragma once

#include "reports/subject.h"

struct evidence;

/* `on_complete` is called once the run has passed the last subject's event. The subjects are
 * borrowed. It lasts as long as the process, which is one made for this run. */
struct evidence *evidence_start(const struct scenario_run *run, const struct subject *subjects,
                                size_t count, void (*on_complete)(void *context), void *context);

/* One case for each subject whose event the run has reached; page/cases.js has the form. */
json_t *evidence_json(struct evidence *evidence);
