/* What a served run has cost each real application: result.json's "applications", and its words. */
#pragma once

#include "reports/json.h"
#include "sim/check/checks.h"

/* Adds them and their warnings, if the run had any. */
void applications_add_to(json_t *result, const struct checks *checks);

/* What one of them wrote, lost, read twice and skipped. The caller frees it. */
char *sentence_of_application(const json_t *application);
