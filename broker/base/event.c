#include "broker/base/event.h"

#include <inttypes.h>

static const struct event_info EVENTS[] = {
#define EVENT(type, name, level, fields, meaning) {name, level, fields, meaning},
#include "broker/base/event_types.h"
#undef EVENT
};

const struct event_info *event_info(enum event_type type) {
  ASSERT(type < EVENT_TYPE_COUNT);
  return &EVENTS[type];
}

static bool is_null(const struct event_value *value) {
  return value->kind >= VALUE_TEXT && !value->text && !value->id && !value->nodes;
}

size_t event_values(const struct event *event, struct event_value values[EVENT_FIELD_COUNT]) {
  /* In the order of enum event_field. */
  const struct event_value all[EVENT_FIELD_COUNT] = {
      {"mirror", VALUE_TEXT, .text = event->mirror},
      {"group", VALUE_TEXT, .text = event->group},
      {"transactional_id", VALUE_TEXT, .text = event->transactional_id},
      {"topic", VALUE_TEXT, .text = event->topic},
      {"partition", VALUE_NUMBER, .number = event->partition},
      {"topic_id", VALUE_ID, .id = event->topic_id},
      {"broker", VALUE_NUMBER, .number = event->broker},
      {"leader", VALUE_NUMBER, .number = event->leader},
      {"epoch", VALUE_NUMBER, .number = event->epoch},
      {"offset", VALUE_NUMBER, .number = event->offset},
      {"previous", VALUE_NUMBER, .number = event->previous},
      {"replicas", VALUE_NODES, .nodes = event->replicas},
      {"isr", VALUE_NODES, .nodes = event->isr},
      {"unclean", VALUE_FLAG, .number = event->unclean},
      {"from", VALUE_TEXT, .text = event->from},
      {"to", VALUE_TEXT, .text = event->to},
      {"reason", VALUE_TEXT, .text = event->reason},
  };
  unsigned fields = event_info(event->type)->fields;
  size_t count = 0;
  for (unsigned i = 0; i < EVENT_FIELD_COUNT; i++)
    if ((fields >> i & 1) && !is_null(&all[i]))
      values[count++] = all[i];
  return count;
}

/* Names come from clients, and must not be able to forge a line or a field. */
static void format_text(const char *text, struct buffer *line) {
  const char *quote = !*text || strpbrk(text, " =") ? "\"" : "";
  buffer_printf(line, "%s", quote);
  for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
    if (*c < ' ' || *c == 0x7F)
      buffer_printf(line, "\\x%02x", *c);
    else if (*c == '"' || *c == '\\')
      buffer_printf(line, "\\%c", *c);
    else
      buffer_put(line, c, 1);
  }
  buffer_printf(line, "%s", quote);
}

static void format_value(const struct event_value *value, struct buffer *line) {
  switch (value->kind) {
  case VALUE_NUMBER:
    buffer_printf(line, "%" PRId64, value->number);
    break;
  case VALUE_FLAG:
    buffer_printf(line, "%s", value->number ? "true" : "false");
    break;
  case VALUE_TEXT:
    format_text(value->text, line);
    break;
  case VALUE_ID:
    buffer_printf(line, "%s", uuid_format(*value->id).text);
    break;
  case VALUE_NODES:
    buffer_printf(line, "[");
    for (int32_t i = 0; i < value->nodes->count; i++)
      buffer_printf(line, "%s%d", i > 0 ? "," : "", value->nodes->ids[i]);
    buffer_printf(line, "]");
    break;
  }
}

void event_format(const struct event *event, struct buffer *line) {
  struct event_value values[EVENT_FIELD_COUNT];
  size_t count = event_values(event, values);
  buffer_printf(line, "%s", event_info(event->type)->name);
  for (size_t i = 0; i < count; i++) {
    buffer_printf(line, " %s=", values[i].name);
    format_value(&values[i], line);
  }
}
