/* What the parts of the real env share: the libuv loop, the timers on it, and whether it is halted.
 * Each part finds its own state in the host from here. */
#pragma once

#include <uv.h>

#include "broker/base/timer_heap.h"

struct loop {
  struct env env;
  uv_loop_t uv;
  bool is_halted;
  struct sockets *sockets;
  struct files *files;
  struct disk_jobs *disk_jobs;
  /* The rest is private. */
  struct timer_heap timers;
  uv_prepare_t before_waiting;
  uv_timer_t alarm;
};

static inline struct loop *loop_of(struct env *env) {
  return CONTAINER_OF(env, struct loop, env);
}

/* Returns a libuv status. */
int loop_init(struct loop *loop);

/* Disarms every timer, refuses new ones, and makes uv_run() return. */
void loop_halt(struct loop *loop);

/* Waits until the handles that are being closed and the thread pool's work are gone. */
void loop_close(struct loop *loop);

/* As in env.h. */
int64_t loop_now_ms(struct env *env);
void loop_timer_start(struct env *env, struct env_timer *timer, int64_t delay_ms);
void loop_timer_stop(struct env *env, struct env_timer *timer);

/* Watches a descriptor, which it owns. `handle.data` is the owner's, and NULL once closed. The
 * watcher's memory outlasts the running callback, so that one can see whether it was closed. */
struct watcher {
  uv_poll_t handle;
  int descriptor;
  int events;
};

/* If it fails, it closes the descriptor and returns NULL with errno set. */
struct watcher *watcher_new(struct loop *loop, int descriptor, void *owner);
void watcher_set(struct watcher *watcher, int events, uv_poll_cb on_event);
void watcher_close(struct watcher *watcher);
