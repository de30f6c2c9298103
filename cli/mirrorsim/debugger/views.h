/* The commands that run in a fork of the run. Each is a subject_command. */
#pragma once

#include "cli/mirrorsim/debugger/subject.h"

/* overview.c */
error_code show_position(struct subject *subject, const char *words, struct error *error);
error_code show_status(struct subject *subject, const char *words, struct error *error);

/* entry_lists.c */
error_code show_events(struct subject *subject, const char *words, struct error *error);
error_code show_messages(struct subject *subject, const char *words, struct error *error);
error_code show_log(struct subject *subject, const char *words, struct error *error);

/* decoding.c */
error_code show_decoded(struct subject *subject, const char *words, struct error *error);

/* partition_view.c */
error_code show_partition(struct subject *subject, const char *words, struct error *error);

/* causes.c */
error_code show_causes(struct subject *subject, const char *words, struct error *error);

/* evaluation.c */
error_code evaluate_lua(struct subject *subject, const char *words, struct error *error);
error_code inject_fault(struct subject *subject, const char *words, struct error *error);
