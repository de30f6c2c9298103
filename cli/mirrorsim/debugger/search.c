#include "cli/mirrorsim/debugger/search.h"

#include "cli/mirrorsim/debugger/entry_text.h"

enum { EVENTS_AT_ONCE = 2000 };

static void stop_here(struct search *search, enum stop_reason reason, int breakpoint) {
  struct position position = subject_position(search->subject);
  search->stop = (struct stop){reason, position.event, position.digest, breakpoint};
}

static void finish(struct search *search, enum stop_reason reason) {
  if (!search->goal.passes_breakpoints || search->stop.reason != STOP_BREAKPOINT)
    stop_here(search, reason, 0);
  search->is_over = true;
}

/* Every condition is asked, so that each knows when it turns true. NULL if none is hit. */
static const struct breakpoint *first_hit(struct search *search) {
  const struct breakpoint *hit = NULL;
  for (size_t i = 0; i < search->breakpoints.count && !search->error.code; i++)
    if (breakpoint_is_hit(&search->breakpoints.items[i], search->subject, &search->error) && !hit)
      hit = &search->breakpoints.items[i];
  return hit;
}

static bool is_at_goal(const struct search *search) {
  const struct world *world = search->subject->run->world;
  struct step next;
  return world_event_number(world) >= search->goal.event ||
         (search->goal.time_us < INT64_MAX && !search->subject->has_ended &&
          world_event_number(world) >= search->goal.first_event &&
          !world_peek(world, search->goal.time_us, &next));
}

static void take_step(struct search *search) {
  const struct scenario_run *run = search->subject->run;
  size_t violation_count = run->violations.count;
  subject_step(search->subject);
  const struct breakpoint *hit = first_hit(search);
  if (hit) {
    stop_here(search, STOP_BREAKPOINT, hit->number);
    search->is_over = !search->goal.passes_breakpoints;
  } else if (search->goal.stops_at_violation && run->violations.count > violation_count) {
    finish(search, STOP_VIOLATION);
  }
}

static void run_some(void *context) {
  struct search *search = context;
  /* A condition that holds already has not turned true. */
  if (!search->has_begun)
    first_hit(search);
  search->has_begun = true;
  for (int i = 0; i < EVENTS_AT_ONCE && !search->is_over; i++) {
    if (is_at_goal(search) || search->error.code)
      finish(search, STOP_GOAL);
    else if (search->subject->has_ended)
      finish(search, STOP_END);
    else
      take_step(search);
  }
}

void search_go_on(struct search *search) {
  subject_guard(search->subject, run_some, search);
}

void search_print_mistakes(const struct search *search) {
  for (size_t i = 0; i < search->breakpoints.count; i++) {
    const struct breakpoint *breakpoint = &search->breakpoints.items[i];
    if (breakpoint->mistake)
      SAY("`if%s` counted as false, because: %s\n", breakpoint->condition, breakpoint->mistake);
  }
}

void search_look_back(struct search *search) {
  const struct journal *journal = search->subject->journal;
  if (search->goal.time_us < INT64_MAX) {
    search->stop = (struct stop){.reason = STOP_GOAL,
                                 .event = journal_event_at(journal, search->goal.time_us)};
    return;
  }
  search->stop = (struct stop){.reason = STOP_END};
  for (size_t i = journal_find(journal, search->goal.event); i-- > 0;) {
    const struct entry *entry = &journal->entries.items[i];
    if (search->goal.stops_at_violation && entry->kind == ENTRY_VIOLATION) {
      search->stop = (struct stop){.reason = STOP_VIOLATION, .event = entry->event};
      return;
    }
    for (size_t j = 0; j < search->breakpoints.count; j++) {
      const struct breakpoint *breakpoint = &search->breakpoints.items[j];
      if (!breakpoint->condition && filter_matches(&breakpoint->filter, journal, entry)) {
        search->stop = (struct stop){STOP_BREAKPOINT, entry->event, 0, breakpoint->number};
        return;
      }
    }
  }
}
