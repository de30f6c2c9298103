/* Finding the names of nodes, partitions and groups in text. */
#pragma once

#include <stdbool.h>

/* Where the text, which may be a list, first has the name as a whole; or NULL. "A-10" does not have
 * "A-1", nor "eu.orders-0" "orders-0". */
const char *find_word(const char *text, const char *word);

static inline bool has_word(const char *text, const char *word) {
  return find_word(text, word);
}

/* Internal topics of different clusters share only their names. */
bool topic_is_own_to_cluster(const char *topic);
