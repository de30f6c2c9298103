/* The records that a violation concerns: what each ledger and replica holds at those offsets. */
#pragma once

#include "reports/subject.h"

/* As they are now; page/records.js has the form. Null for a subject without a partition. */
json_t *record_table_json(const struct scenario_run *run, const struct subject *subject);
