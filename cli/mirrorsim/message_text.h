/* Decodes the Kafka messages of a run into lines of text. */
#pragma once

#include "broker/base/arena.h"
#include "sim/world/observer.h"

/* Remembers requests, without which responses cannot be read. A zeroed one is empty. */
struct message_reader {
  struct awaited_response *awaited;
  struct arena arena;
};

void message_reader_free(struct message_reader *reader);

/* Appends the sender, the API and the fields. Pass every message, in order. */
void message_describe(struct message_reader *reader, const struct sim_message *message,
                      struct buffer *text);
