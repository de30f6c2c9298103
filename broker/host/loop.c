#include "broker/host/loop.h"

#include <errno.h>
#include <unistd.h>

/* Not libuv's cached time, which stands still while recovery blocks. */
int64_t loop_now_ms(struct env *env) {
  return (int64_t)(uv_hrtime() / 1000000);
}

void loop_timer_start(struct env *env, struct env_timer *timer, int64_t delay_ms) {
  struct loop *loop = loop_of(env);
  if (loop->is_halted)
    return;
  delay_ms = min_i64(max_i64(delay_ms, 0), INT64_MAX / 2);
  timer_heap_arm(&loop->timers, timer, loop_now_ms(env) + delay_ms);
}

void loop_timer_stop(struct env *env, struct env_timer *timer) {
  timer_heap_disarm(&loop_of(env)->timers, timer);
}

/* Timers that these callbacks arm wait for the next turn, so that they cannot starve sockets. */
static void fire_due_timers(uv_timer_t *alarm) {
  struct loop *loop = CONTAINER_OF(alarm, struct loop, alarm);
  int64_t now_ms = loop_now_ms(&loop->env);
  uint64_t first_new = loop->timers.next_order;
  const struct timer_heap_entry *first = timer_heap_first(&loop->timers);
  while (first && first->due <= now_ms && first->order < first_new) {
    struct env_timer *timer = first->timer;
    timer_heap_disarm(&loop->timers, timer);
    timer->fire(timer->context);
    first = timer_heap_first(&loop->timers);
  }
}

static void set_alarm(uv_prepare_t *before_waiting) {
  struct loop *loop = CONTAINER_OF(before_waiting, struct loop, before_waiting);
  const struct timer_heap_entry *first = timer_heap_first(&loop->timers);
  if (!first) {
    uv_timer_stop(&loop->alarm);
    return;
  }
  uv_update_time(&loop->uv);
  int64_t delay_ms = max_i64(first->due - loop_now_ms(&loop->env), 0);
  uv_timer_start(&loop->alarm, fire_due_timers, (uint64_t)delay_ms, 0);
}

int loop_init(struct loop *loop) {
  int status = uv_loop_init(&loop->uv);
  if (status < 0)
    return status;
  uv_timer_init(&loop->uv, &loop->alarm);
  uv_prepare_init(&loop->uv, &loop->before_waiting);
  return uv_prepare_start(&loop->before_waiting, set_alarm);
}

void loop_halt(struct loop *loop) {
  loop->is_halted = true;
  timer_heap_free(&loop->timers);
  uv_stop(&loop->uv);
}

void loop_close(struct loop *loop) {
  uv_close((uv_handle_t *)&loop->alarm, NULL);
  uv_close((uv_handle_t *)&loop->before_waiting, NULL);
  while (uv_run(&loop->uv, UV_RUN_DEFAULT) != 0)
    continue;
  int status = uv_loop_close(&loop->uv);
  ASSERT(status == 0);
}

struct watcher *watcher_new(struct loop *loop, int descriptor, void *owner) {
  struct watcher *watcher = NEW(struct watcher);
  int status = uv_poll_init(&loop->uv, &watcher->handle, descriptor);
  if (status < 0) {
    close(descriptor);
    free(watcher);
    errno = -status;
    return NULL;
  }
  watcher->handle.data = owner;
  watcher->descriptor = descriptor;
  return watcher;
}

void watcher_set(struct watcher *watcher, int events, uv_poll_cb on_event) {
  /* libuv stops watching by itself when the descriptor has an error. */
  bool is_active = uv_is_active((uv_handle_t *)&watcher->handle);
  if (events != (is_active ? watcher->events : 0))
    uv_poll_start(&watcher->handle, events, on_event);
  watcher->events = events;
}

static void free_watcher(uv_handle_t *handle) {
  free(CONTAINER_OF(handle, struct watcher, handle));
}

void watcher_close(struct watcher *watcher) {
  watcher->handle.data = NULL;
  uv_close((uv_handle_t *)&watcher->handle, free_watcher);
  close(watcher->descriptor);
}
