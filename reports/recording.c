#include "reports/recording.h"

#include "reports/replay.h"

/* Keeps the page of a long run small enough to open. Past it, debug events are left out. */
enum { MAX_DETAILED_ENTRIES = 40000 };

static json_t *json_of_value(const struct event_value *value) {
  switch (value->kind) {
  case VALUE_NUMBER:
    return json_integer(value->number);
  case VALUE_FLAG:
    return json_boolean(value->number);
  case VALUE_TEXT:
    return json_of_text(value->text);
  case VALUE_ID:
    return json_string(uuid_format(*value->id).text);
  case VALUE_NODES:
    break;
  }
  json_t *ids = json_array();
  for (int32_t i = 0; i < value->nodes->count; i++)
    json_array_append_new(ids, json_integer(value->nodes->ids[i]));
  return ids;
}

static json_t *fields_of_event(const struct event *event) {
  struct event_value values[EVENT_FIELD_COUNT];
  size_t count = event_values(event, values);
  json_t *fields = json_object();
  for (size_t i = 0; i < count; i++)
    json_object_set_new(fields, values[i].name, json_of_value(&values[i]));
  return fields;
}

static json_t *fields_of_text(const char *text) {
  return json_pack("{s:o}", "text", json_of_text(text));
}

static json_t *fields_of_outcome(const struct fault_report *fault) {
  char *outcome = fault_outcome(fault);
  json_t *fields = fields_of_text(outcome);
  free(outcome);
  return fields;
}

static json_t *row(const struct trace_entry *entry, const char *type, json_t *fields) {
  return json_pack("[o, I, o, s, o]", json_of_time(entry->time_us), (json_int_t)entry->event_number,
                   json_of_text(entry->node ? entry->node->name : NULL), type, fields);
}

static json_t *json_of_entry(const struct trace_entry *entry) {
  switch (entry->kind) {
  case TRACE_EVENT:
    return row(entry, event_info(entry->event->type)->name, fields_of_event(entry->event));
  case TRACE_NODE:
    return row(entry, entry->change == NODE_STARTED ? "node_up" : "node_down",
               fields_of_text(node_change_name(entry->change)));
  case TRACE_FAULT_INJECTED:
    return row(entry, "fault", fields_of_text(entry->fault->description));
  case TRACE_FAULT_HEALED:
    return row(entry, "healed", fields_of_outcome(entry->fault));
  case TRACE_PHASE:
    return row(entry, "phase", fields_of_text(entry->text));
  case TRACE_NOTE:
    break;
  }
  return row(entry, "note", fields_of_text(entry->text));
}

static json_t *json_of_trace(const struct trace *trace, enum event_level lowest) {
  json_t *rows = json_array();
  for (size_t i = 0; i < trace_count(trace); i++) {
    const struct trace_entry *entry = trace_entry(trace, i);
    if (entry->kind != TRACE_EVENT || event_info(entry->event->type)->level >= lowest)
      json_array_append_new(rows, json_of_entry(entry));
  }
  return rows;
}

static json_t *json_of_nodes(struct sim_nodes nodes) {
  json_t *array = json_array();
  for (size_t i = 0; i < nodes.count; i++) {
    const struct sim_node *node = nodes.items[i];
    json_array_append_new(
        array, json_pack("{s:o, s:o, s:i}", "name", json_of_text(node->name), "cluster",
                         json_of_text(node->cluster ? node->cluster->name : NULL), "id", node->id));
  }
  return array;
}

json_t *recording_json(const struct scenario_run *run, const struct sampler *sampler) {
  bool is_detailed = trace_count(run->trace) <= MAX_DETAILED_ENTRIES;
  return json_pack("{s:o, s:o, s:o, s:b, s:o}", "nodes", json_of_nodes(world_nodes(run->world)),
                   "faults", fault_schedule(run->faults), "rows",
                   json_of_trace(run->trace, is_detailed ? LEVEL_DEBUG : LEVEL_INFO), "detailed",
                   is_detailed, "lag", sampler_json(sampler));
}
