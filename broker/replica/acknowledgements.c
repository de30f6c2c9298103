#include "broker/replica/acknowledgements.h"

struct pending_commit {
  struct commit_waiter waiter;
  struct acknowledgements *waits;
  int16_t *result;
  struct pending_commit *next;
};

static void on_committed(void *context, error_code result) {
  struct pending_commit *pending = context;
  struct acknowledgements *waits = pending->waits;
  *pending->result = result;
  if (--waits->waiting_count > 0)
    return;
  env_timer_stop(waits->env, &waits->timeout);
  waits->done(waits->context);
}

static void on_timeout(void *context) {
  struct acknowledgements *waits = context;
  ENV_PROBE(waits->env, "produce.timed-out");
  for (struct pending_commit *pending = waits->pending; pending; pending = pending->next)
    commit_waiter_cancel(&pending->waiter);
  waits->done(waits->context);
}

void acknowledgements_add(struct acknowledgements *waits, struct partition *partition,
                          int64_t offset, int16_t *result) {
  struct pending_commit *pending = arena_allocate(&waits->request->arena, sizeof *pending);
  *pending = (struct pending_commit){
      {.done = on_committed, .context = pending}, waits, result, waits->pending};
  waits->pending = pending;
  waits->waiting_count++;
  *result = ERR_REQUEST_TIMED_OUT;
  partition_await_commit(partition, &pending->waiter, offset);
}

void acknowledgements_await(struct acknowledgements *waits, int32_t timeout_ms) {
  if (waits->waiting_count == 0) {
    waits->done(waits->context);
    return;
  }
  waits->timeout = env_timer_of(on_timeout, waits);
  env_timer_start(waits->env, &waits->timeout,
                  ENV_PERTURB_WAIT_MS(waits->env, "produce.early-timeout", 50, timeout_ms));
}
