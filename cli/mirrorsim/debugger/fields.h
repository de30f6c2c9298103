/* Questions about one entry of the journal. Its fields are read from its text, in which events and
 * decoded messages alike have them as key=value. */
#pragma once

#include "cli/mirrorsim/debugger/journal.h"

/* Set the first two. */
struct fields {
  const struct world *world;
  const struct entry *entry;
  struct buffer decoded; /* a message's text, once it is needed */
};

void fields_free(struct fields *fields);

/* Whether it is about this node, such as "A-1", or this partition, such as "orders-0". */
bool fields_concern(struct fields *fields, const char *subject);

/* Whether any field of this key compares so; see struct comparison. The keys "node", "cluster" and
 * "text" hold for every entry. */
bool fields_compare(struct fields *fields, const char *key, char sign, const char *value);

/* The first value of this key, without quotes, or NULL. The caller frees it. */
char *fields_value(struct fields *fields, const char *key);

/* Of the field at this position in enum event_field. */
const char *event_field_name(unsigned position);
