/* Words that pick entries of the journal, such as "log_truncated A-2 offset<100". */
#pragma once

#include "cli/mirrorsim/debugger/journal.h"

struct comparison {
  const char *key;
  char sign; /* one of = ! < > ~, or [ and ] for <= and >= */
  const char *value;
};

/* An entry must have one of the names, if any are given, and meet all the rest. */
struct filter {
  struct arena arena;
  VECTOR(const char *) names;
  VECTOR(const char *) subjects; /* nodes and partitions, such as "A-1" and "orders-0" */
  VECTOR(struct comparison) comparisons;
  int64_t count; /* a bare number among the words; 0 if none, and INT64_MAX for "all" */
  int level;     /* a level among the words, or -1 */
  /* What it takes when no name is given. The caller may change them after parsing. */
  bool takes_messages;
  enum event_level lowest_level;
};

/* The caller frees the filter even after an error. `of_messages` lets any field be asked for. */
error_code filter_parse(struct filter *filter, const char *words, bool of_messages,
                        struct error *error);
void filter_free(struct filter *filter);

bool filter_matches(const struct filter *filter, const struct journal *journal,
                    const struct entry *entry);

/* Fails if it speaks of a node, cluster or topic that the run has not had so far. */
error_code filter_check_names(const struct filter *filter, const struct journal *journal,
                              struct error *error);

/* Visits each name that a filter may have. */
void filter_visit_names(void (*visit)(void *context, const char *name), void *context);
