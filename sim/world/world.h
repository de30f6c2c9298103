/* A simulated world: one event queue, in microseconds from 0, that runs every node in one thread.
 * The seed decides everything that happens. */
#pragma once

#include "broker/base/env.h"
#include "sim/world/random.h"

#define MILLISECOND_US INT64_C(1000)
#define SECOND_US INT64_C(1000000)
/* Longer than any run. Adding it to a time does not overflow. */
#define FOREVER_US (INT64_MAX / 4)
/* What the wall clocks show at time 0, give or take each node's skew: 2026-01-01T00:00:00Z. */
#define WORLD_START_WALL_MS INT64_C(1767225600000)

struct world;

struct world_options {
  uint64_t seed;
  const char *planted_bug; /* copied; NULL for none */
  bool no_perturbations;
};

struct world *world_create(const struct world_options *options);

/* Halts and frees every node and cluster, and tells no observer of it. Not from inside an event.
 * Timers of the harness that are still armed must still exist. */
void world_free(struct world *world);

uint64_t world_seed(const struct world *world);

/* The stream of this name, from its beginning. */
struct random_stream world_random_stream(const struct world *world, const char *format, ...)
    PRINTF_LIKE(2);

/* ---- New randomness in the middle of a run ---- */

/* From now on, all that decides timing draws otherwise: nodes, disks, connections, and streams that
 * are made later. With `redraws_choices`, so does all that decides what is done to the run. */
void world_resalt(struct world *world, uint64_t salt, bool redraws_choices);

/* A stream for such choices: which faults, and whom they hit. One that is kept for later must pass
 * through world_choice() at each draw. */
struct random_stream world_choice_stream(const struct world *world, const char *format, ...)
    PRINTF_LIKE(2);
struct random_stream *world_choice(const struct world *world, struct random_stream *stream);

/* ---- Running. None of these may be called from inside an event, except world_stop(). ---- */

enum world_status {
  WORLD_RUNNING,  /* it did what was asked, and can go on */
  WORLD_IDLE,     /* no event is left */
  WORLD_STOPPED,  /* world_stop() was called; it can go on */
  WORLD_LIVELOCK, /* WORLD_LIVELOCK_EVENTS events ran in a row, and no time passed */
};

enum { WORLD_LIVELOCK_EVENTS = 1000000 };

/* Runs one event. */
enum world_status world_step(struct world *world);

/* Runs the events up to and at `time_us`, then moves the clock there. Never WORLD_IDLE. */
enum world_status world_run_until(struct world *world, int64_t time_us);
enum world_status world_run_for(struct world *world, int64_t duration_us);

/* Runs until it is stopped, idle or in a livelock. */
enum world_status world_run(struct world *world);

/* Runs until `holds`, which is asked before each event. False if `timeout_us` passes first, or the
 * world is stopped or in a livelock. */
bool world_await(struct world *world, bool (*holds)(void *context), void *context,
                 int64_t timeout_us);

/* Makes the running call above return once the present event is over. */
void world_stop(struct world *world);

/* ---- The state of the run ---- */

int64_t world_now_us(const struct world *world);

/* The number of the running or latest event, from 1, and of the event that led to it. */
uint64_t world_event_number(const struct world *world);
uint64_t world_event_cause(const struct world *world);

/* A hash of every timer, delivery and disk write so far. */
uint64_t world_digest(const struct world *world);

/* Kafka requests and responses delivered. One env_send() is one message. */
uint64_t world_message_count(const struct world *world);

/* ---- Timers of the harness, made with env_timer_of() ---- */

/* For those who act on the run, such as scripts and faults: it fires as an event. */
void world_timer_start(struct world *world, struct env_timer *timer, int64_t delay_us);
void world_timer_stop(struct world *world, struct env_timer *timer);

/* For those who only look, such as samplers: it fires between events, has no event number, is not
 * in the digest and does not keep the world from being idle. The delay must be positive. */
void world_watch_start(struct world *world, struct env_timer *timer, int64_t delay_us);
void world_watch_stop(struct world *world, struct env_timer *timer);

/* ---- Probes ---- */

struct probe_count {
  const char *name; /* static */
  uint64_t hits;
};

/* Every probe in the program, reached or not, sorted by name. The caller frees the array. */
struct probe_count *world_probe_counts(const struct world *world, size_t *count);

/* ---- Perturbations ---- */

/* Arms a part of all sites, each at a rate of its own. The seed picks both. */
void world_perturb(struct world *world);

/* Makes the site of this name, or every site for NULL, fire one time in `one_in`, or never for 0.
 * False if there is no such site. */
bool world_perturb_site(struct world *world, const char *name, uint64_t one_in);

/* None is taken from now on, whatever is armed then or later. */
void world_forbid_perturbations(struct world *world);

/* How often each perturbation was taken, in the form of world_probe_counts(). */
struct probe_count *world_perturbation_counts(const struct world *world, size_t *count);
