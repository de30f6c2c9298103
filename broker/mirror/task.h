/* An operation of several steps and calls: a command, a sync. It is the first member of that
 * operation's struct. The context keeps all of them, to free them with the node. */
#pragma once

#include "broker/mirror/context.h"

/* One call of a task, and the context of its callback. */
struct task_call {
  struct call call;
  void *task;
  void *subject;
  struct task_call *next;
};

struct task {
  struct mirror_context *context;
  struct arena arena;
  int64_t deadline_ms;
  struct task_call *calls;
  int32_t running_count;
  void (*release)(void *task); /* optional; frees what is not in the arena, but no other task */
  struct task *prev, *next;
};

/* Returns a zeroed struct of `size` bytes. */
void *task_new(struct mirror_context *context, size_t size, int64_t timeout_ms);

/* Cancels its calls. NULL is ignored. */
void task_free(void *task);

int32_t task_time_left_ms(const struct task *task);

/* An exchange that ends by the task's deadline. Its context is a new struct task_call, and
 * task_handle() gives the handle to send it with. */
struct exchange task_exchange(struct task *task, const struct wire_api *api, const void *request,
                              reply_callback on_reply, void *subject);

static inline struct call *task_handle(const struct exchange *exchange) {
  return &((struct task_call *)exchange->context)->call;
}

/* For calls that run side by side: counts one as ended, and says whether it was the last. */
static inline bool task_call_ended(struct task *task) {
  return --task->running_count == 0;
}
