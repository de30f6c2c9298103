/* A record of a run for its report: events above the trace level, nodes' ups and downs, faults,
 * phases and notes, in the order in which they came. */
#pragma once

#include "sim/world/observer.h"

enum trace_kind {
  TRACE_EVENT,
  TRACE_NODE,
  TRACE_FAULT_INJECTED,
  TRACE_FAULT_HEALED,
  TRACE_PHASE,
  TRACE_NOTE,
};

struct trace_entry {
  enum trace_kind kind;
  int64_t time_us;
  uint64_t event_number;
  uint64_t cause;
  const char *place;     /* "FILE:LINE" at which the scenario stood, or NULL */
  struct sim_node *node; /* of an event or a node's change */
  union {
    const struct event *event;
    enum node_change change;
    const struct fault_report *fault; /* borrowed from the faults of the run */
    const char *text;                 /* of a phase or a note */
  };
};

struct trace;

/* Records from here on. Free the trace before its world. */
struct trace *trace_start(struct world *world);
void trace_free(struct trace *trace);

/* `locate` appends the place of each entry from here on, or nothing if it has none. */
void trace_locate_with(struct trace *trace, void (*locate)(void *context, struct buffer *place),
                       void *context);

/* The place that an entry would get now, or NULL. */
const char *trace_present_place(struct trace *trace);

/* These three take NULL for a run that is not recorded. The text is copied. */
void trace_phase(struct trace *trace, const char *name);
void trace_note(struct trace *trace, const char *text);
size_t trace_count(const struct trace *trace);

/* Valid until the next entry is added. */
const struct trace_entry *trace_entry(const struct trace *trace, size_t index);
