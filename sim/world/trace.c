#include "sim/world/trace.h"

#include "broker/base/arena.h"
#include "broker/base/text.h"

struct trace {
  struct world *world;
  struct world_observer observer;
  struct arena arena;
  VECTOR(struct trace_entry) entries;
  void (*locate)(void *context, struct buffer *place);
  void *locate_context;
  struct buffer place;
  const char *latest_place; /* the entries share it while the scenario stands still */
};

const char *trace_present_place(struct trace *trace) {
  trace->place.size = 0;
  if (trace->locate)
    trace->locate(trace->locate_context, &trace->place);
  if (trace->place.size == 0)
    return NULL;
  if (!text_equal(trace->latest_place, buffer_text(&trace->place)))
    trace->latest_place = arena_text(&trace->arena, buffer_text(&trace->place));
  return trace->latest_place;
}

static struct trace_entry *add(struct trace *trace, enum trace_kind kind, struct sim_node *node) {
  struct trace_entry *entry = VECTOR_PUSH(&trace->entries);
  *entry = (struct trace_entry){.kind = kind,
                                .time_us = world_now_us(trace->world),
                                .event_number = world_event_number(trace->world),
                                .cause = world_event_cause(trace->world),
                                .place = trace_present_place(trace),
                                .node = node};
  return entry;
}

/* NULL stays NULL. */
static const void *keep(struct arena *arena, const void *memory, size_t size) {
  return memory ? memcpy(arena_allocate(arena, size), memory, size) : NULL;
}

static const struct event *keep_event(struct arena *arena, const struct event *event) {
  struct event *copy = ARENA_NEW(arena, struct event, 1);
  *copy = *event;
  copy->topic = arena_text(arena, event->topic);
  copy->group = arena_text(arena, event->group);
  copy->transactional_id = arena_text(arena, event->transactional_id);
  copy->mirror = arena_text(arena, event->mirror);
  copy->from = arena_text(arena, event->from);
  copy->to = arena_text(arena, event->to);
  copy->reason = arena_text(arena, event->reason);
  copy->topic_id = keep(arena, event->topic_id, sizeof *event->topic_id);
  copy->replicas = keep(arena, event->replicas, sizeof *event->replicas);
  copy->isr = keep(arena, event->isr, sizeof *event->isr);
  return copy;
}

static void on_event(void *context, struct sim_node *node, const struct event *event) {
  struct trace *trace = context;
  if (event_info(event->type)->level > LEVEL_TRACE)
    add(trace, TRACE_EVENT, node)->event = keep_event(&trace->arena, event);
}

static void on_node(void *context, struct sim_node *node, enum node_change change) {
  add(context, TRACE_NODE, node)->change = change;
}

static void on_fault(void *context, const struct fault_report *fault) {
  add(context, fault->healed_us < 0 ? TRACE_FAULT_INJECTED : TRACE_FAULT_HEALED, NULL)->fault =
      fault;
}

struct trace *trace_start(struct world *world) {
  struct trace *trace = NEW(struct trace);
  trace->world = world;
  trace->observer = (struct world_observer){
      .context = trace, .on_event = on_event, .on_node = on_node, .on_fault = on_fault};
  world_observe(world, &trace->observer);
  return trace;
}

void trace_free(struct trace *trace) {
  if (!trace)
    return;
  world_unobserve(trace->world, &trace->observer);
  arena_free(&trace->arena);
  buffer_free(&trace->place);
  free(trace->entries.items);
  free(trace);
}

void trace_locate_with(struct trace *trace, void (*locate)(void *context, struct buffer *place),
                       void *context) {
  trace->locate = locate;
  trace->locate_context = context;
}

void trace_phase(struct trace *trace, const char *name) {
  if (trace)
    add(trace, TRACE_PHASE, NULL)->text = arena_text(&trace->arena, name);
}

void trace_note(struct trace *trace, const char *text) {
  if (trace)
    add(trace, TRACE_NOTE, NULL)->text = arena_text(&trace->arena, text);
}

size_t trace_count(const struct trace *trace) {
  return trace ? trace->entries.count : 0;
}

const struct trace_entry *trace_entry(const struct trace *trace, size_t index) {
  ASSERT(index < trace->entries.count);
  return &trace->entries.items[index];
}
