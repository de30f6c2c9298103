/* A decoded message, narrowed to what it says of one partition. It goes by the schema's names, so
 * it serves every API alike. */
#pragma once

#include "reports/json.h"
#include "reports/message_text.h"

struct message_filter {
  const char *topic; /* NULL for the first partition that the message names */
  int32_t partition;
  const json_t *topic_names; /* by the text of their ids */
  struct codecs *codecs;
};

/* One flat object, without secrets and routine fields. It has "topic" and "partition" exactly if
 * the message names a partition that the filter takes. */
json_t *message_fields(const struct decoded_message *message, const struct message_filter *filter);

/* Whether the message names a partition that the filter takes. Much quicker. */
bool message_names_partition(const struct decoded_message *message,
                             const struct message_filter *filter);
