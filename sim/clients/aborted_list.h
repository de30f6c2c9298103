/* The aborted transactions of one fetched partition whose markers have not been read yet. */
#pragma once

#include "broker/wire/messages/records.h"

struct aborted_list {
  struct fetch_response_aborted_transaction *items;
  int32_t count;
};

/* It is empty for a reader of uncommitted records. */
struct aborted_list aborted_list_of(const struct fetch_response_partition *answer,
                                    bool is_read_committed);
void aborted_list_free(struct aborted_list *aborted);

/* Pass it each batch of the answer in turn. Whether this one holds aborted records. */
bool aborted_list_hides(struct aborted_list *aborted, const uint8_t *batch);
