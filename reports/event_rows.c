#include "reports/event_rows.h"

#include "broker/base/text.h"
#include "reports/subject.h"

enum { MAX_ROWS = 60000, MAX_TEXT_BYTES = 2000, MAX_NOTE_BYTES = 2 << 20 };

/* Each tier is kept whole while there is room, before any of the next. */
enum tier { TIER_FRAME, TIER_PARTITIONS, TIER_NOTES, TIER_INFO, TIER_DEBUG, TIER_COUNT };

static const char *const TIER_NAMES[TIER_COUNT] = {"faults, phases and restarts",
                                                   "changes of partitions", "notes", "other events",
                                                   "debug events"};

/* Of one tier, the entries that are kept: those from the `first` to before the `end`. */
struct window {
  size_t total, first, end;
  size_t before_focus;
};

struct selection {
  const struct scenario_run *run;
  uint32_t stride; /* one partition in so many has its changes in TIER_PARTITIONS */
  struct window windows[TIER_COUNT];
};

/* ---- Rows ---- */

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

json_t *event_fields(const struct event *event) {
  struct event_value values[EVENT_FIELD_COUNT];
  size_t count = event_values(event, values);
  bool is_of_partition = event_info(event->type)->fields & FIELD_PARTITION;
  json_t *fields = json_object();
  for (size_t i = 0; i < count; i++)
    if (values[i].kind != VALUE_ID || !is_of_partition)
      json_object_set_new(fields, values[i].name, json_of_value(&values[i]));
  return fields;
}

static json_t *fields_of_text(const char *text) {
  char *start =
      text_format("%.*s%s", MAX_TEXT_BYTES, text, strlen(text) > MAX_TEXT_BYTES ? "…" : "");
  json_t *fields = json_pack("{s:o}", "text", json_of_text(start));
  free(start);
  return fields;
}

static json_t *fields_of_outcome(const struct fault_report *fault) {
  char *outcome = fault_outcome(fault);
  json_t *fields = fields_of_text(outcome);
  free(outcome);
  return fields;
}

static json_t *row(const struct trace_entry *entry, const char *type, json_t *fields) {
  return json_pack("[o, I, I, s, o]", json_of_time(entry->time_us), (json_int_t)entry->event_number,
                   entry->node ? (json_int_t)entry->node->index : -1, type, fields);
}

static json_t *json_of_entry(const struct trace_entry *entry) {
  switch (entry->kind) {
  case TRACE_EVENT:
    return row(entry, event_info(entry->event->type)->name, event_fields(entry->event));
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

/* `places` maps each to its number, in the order of their first use. */
static json_t *number_of_place(json_t *places, const char *place) {
  json_t *name = json_of_text(place ? place : "");
  if (!json_object_get(places, json_string_value(name)))
    json_object_set_new(places, json_string_value(name),
                        json_integer((json_int_t)json_object_size(places)));
  json_t *number = json_object_get(places, json_string_value(name));
  json_decref(name);
  return number;
}

/* ---- Thinning ---- */

static bool is_sampled(const struct selection *selection, const struct event *event) {
  uint32_t hash = ((uint32_t)text_java_hash(event->topic) + (uint32_t)event->partition);
  return hash % selection->stride == 0 ||
         subject_is_of_violation(selection->run, event->topic, event->partition);
}

/* TIER_COUNT for what is left out with its partition. */
static enum tier tier_of(const struct selection *selection, const struct trace_entry *entry) {
  if (entry->kind != TRACE_EVENT)
    return entry->kind == TRACE_NOTE ? TIER_NOTES : TIER_FRAME;
  switch (entry->event->type) {
  case EVENT_CONTROLLER_ACTIVE:
  case EVENT_QUORUM_STATE:
  case EVENT_TOPIC_DELETED:
  case EVENT_FATAL:
    return TIER_FRAME;
  case EVENT_LEADER_ELECTED:
  case EVENT_EPOCH_BUMPED:
  case EVENT_ISR_SHRANK:
  case EVENT_ISR_EXPANDED:
  case EVENT_REPLICAS_CHANGED:
  case EVENT_MIRROR_STATE:
  case EVENT_LOG_CUT:
  case EVENT_LOG_TRUNCATED:
    return is_sampled(selection, entry->event) ? TIER_PARTITIONS : TIER_COUNT;
  default:
    return event_info(entry->event->type)->level >= LEVEL_INFO ? TIER_INFO : TIER_DEBUG;
  }
}

/* Returns the size of the longest note. */
static size_t count_tiers(struct selection *selection) {
  const struct scenario_run *run = selection->run;
  uint64_t focus = run->violations.count ? run->violations.items[0].event_number : UINT64_MAX;
  size_t longest = 1;
  memset(selection->windows, 0, sizeof selection->windows);
  for (size_t i = 0; i < trace_count(run->trace); i++) {
    const struct trace_entry *entry = trace_entry(run->trace, i);
    enum tier tier = tier_of(selection, entry);
    if (tier == TIER_NOTES)
      longest = max_size(longest, strnlen(entry->text, MAX_TEXT_BYTES));
    if (tier == TIER_COUNT)
      continue;
    selection->windows[tier].total++;
    selection->windows[tier].before_focus += entry->event_number <= focus;
  }
  return longest;
}

/* A tier that does not fit keeps what led up to the first violation, or to the end. Whole
 * partitions go first, since the page could not draw one that lacks some of its changes. */
static void select_rows(struct selection *selection) {
  size_t longest_note = count_tiers(selection), room = MAX_ROWS;
  while (selection->windows[TIER_PARTITIONS].total > MAX_ROWS - MAX_ROWS / 10 &&
         selection->stride < 1024) {
    selection->stride *= 2;
    count_tiers(selection);
  }
  for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
    struct window *window = &selection->windows[tier];
    size_t kept = min_size(window->total, room);
    if (tier == TIER_NOTES)
      kept = min_size(kept, MAX_NOTE_BYTES / longest_note);
    window->end = min_size(window->total, max_size(kept, window->before_focus + kept / 10));
    window->first = window->end - kept;
    room -= kept;
  }
}

static json_t *json_of_thinning(const struct selection *selection) {
  json_t *tiers = json_array();
  for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
    const struct window *window = &selection->windows[tier];
    if (window->end - window->first < window->total)
      json_array_append_new(tiers, json_pack("{s:s, s:I, s:I}", "name", TIER_NAMES[tier], "kept",
                                             (json_int_t)(window->end - window->first), "total",
                                             (json_int_t)window->total));
  }
  return json_pack("{s:i, s:o}", "stride", (int)selection->stride, "tiers", tiers);
}

void event_rows_add(json_t *recording, const struct scenario_run *run) {
  struct selection selection = {run, .stride = 1};
  select_rows(&selection);
  json_t *rows = json_array(), *places = json_object();
  size_t seen[TIER_COUNT] = {0};
  for (size_t i = 0; i < trace_count(run->trace); i++) {
    const struct trace_entry *entry = trace_entry(run->trace, i);
    enum tier tier = tier_of(&selection, entry);
    if (tier == TIER_COUNT || seen[tier]++ < selection.windows[tier].first ||
        seen[tier] > selection.windows[tier].end)
      continue;
    json_t *json = json_of_entry(entry);
    json_array_append(json, number_of_place(places, entry->place));
    json_array_append_new(rows, json);
  }
  json_object_set_new(recording, "rows", rows);
  json_object_set_new(recording, "places", places);
  json_object_set_new(recording, "last_place", json_of_text(trace_present_place(run->trace)));
  json_object_set_new(recording, "thinning", json_of_thinning(&selection));
}
