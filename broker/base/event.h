/* What the broker's parts report. The same events feed the real broker's log and the simulator's
 * trace, triggers, checkers and reports. */
#pragma once

#include "broker/base/buffer.h"
#include "broker/base/node_list.h"
#include "broker/base/uuid.h"

enum event_level { LEVEL_TRACE, LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR };

enum event_type {
#define EVENT(type, name, level, fields, meaning) EVENT_##type,
#include "broker/base/event_types.h"
#undef EVENT
  EVENT_TYPE_COUNT
};

/* Only the fields that its type lists in event_types.h have a meaning. Pointers are borrowed for
 * the length of env_emit(). */
struct event {
  enum event_type type;
  int32_t partition;
  int32_t broker;
  int32_t leader;
  int32_t epoch;
  bool unclean;
  int64_t offset;
  int64_t previous;
  const char *topic;
  const struct uuid *topic_id;
  const char *group;
  const char *transactional_id;
  const char *mirror;
  const char *from;
  const char *to;
  const char *reason;
  const struct node_list *replicas;
  const struct node_list *isr;
  /* For a controller's decision, one more than the offset of its batch in the metadata log, and
   * otherwise 0. A deposed controller can report a decision after later ones have been. */
  int64_t decision_number;
};

/* In the order in which they are shown. */
enum event_field {
  FIELD_MIRROR = 1 << 0,
  FIELD_GROUP = 1 << 1,
  FIELD_TRANSACTIONAL_ID = 1 << 2,
  FIELD_TOPIC = 1 << 3,
  FIELD_PARTITION = 1 << 4,
  FIELD_TOPIC_ID = 1 << 5,
  FIELD_BROKER = 1 << 6,
  FIELD_LEADER = 1 << 7,
  FIELD_EPOCH = 1 << 8,
  FIELD_OFFSET = 1 << 9,
  FIELD_PREVIOUS = 1 << 10,
  FIELD_REPLICAS = 1 << 11,
  FIELD_ISR = 1 << 12,
  FIELD_UNCLEAN = 1 << 13,
  FIELD_FROM = 1 << 14,
  FIELD_TO = 1 << 15,
  FIELD_REASON = 1 << 16,
  FIELDS_OF_PARTITION = FIELD_TOPIC | FIELD_PARTITION | FIELD_TOPIC_ID,
};

enum { EVENT_FIELD_COUNT = 17 };

struct event_info {
  const char *name;
  enum event_level level;
  unsigned fields;
  const char *meaning;
};

const struct event_info *event_info(enum event_type type);

/* One field of an event, for code that treats all events alike. */
struct event_value {
  const char *name;
  enum { VALUE_NUMBER, VALUE_FLAG, VALUE_TEXT, VALUE_ID, VALUE_NODES } kind;
  int64_t number; /* a flag too */
  const char *text;
  const struct uuid *id;
  const struct node_list *nodes;
};

/* Lists the event's fields, leaving out null ones, and returns how many there are. */
size_t event_values(const struct event *event, struct event_value values[EVENT_FIELD_COUNT]);

/* Appends one line without its end: the name, then key=value pairs, control characters escaped. */
void event_format(const struct event *event, struct buffer *line);
