#include "broker/mirror/task.h"

void *task_new(struct mirror_context *context, size_t size, int64_t timeout_ms) {
  struct task *task = memory_zeroed(1, size);
  task->context = context;
  task->deadline_ms = env_now_ms(context->env) + timeout_ms;
  DL_APPEND(context->tasks, task);
  return task;
}

void task_free(void *owner) {
  struct task *task = owner;
  if (!task)
    return;
  for (struct task_call *call = task->calls; call; call = call->next)
    call_cancel(&call->call);
  if (task->release)
    task->release(task);
  DL_DELETE(task->context->tasks, task);
  arena_free(&task->arena);
  free(task);
}

int32_t task_time_left_ms(const struct task *task) {
  return (int32_t)max_i64(task->deadline_ms - env_now_ms(task->context->env), 1);
}

struct exchange task_exchange(struct task *task, const struct wire_api *api, const void *request,
                              reply_callback on_reply, void *subject) {
  struct task_call *call = ARENA_NEW(&task->arena, struct task_call, 1);
  *call = (struct task_call){.task = task, .subject = subject, .next = task->calls};
  task->calls = call;
  return (struct exchange){.api = api,
                           .request = request,
                           .timeout_ms = task_time_left_ms(task),
                           .on_reply = on_reply,
                           .context = call};
}
