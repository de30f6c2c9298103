#include "sim/world/stepping.h"

#include "sim/world/storage.h"
#include "sim/world/transport.h"

static void describe_delivery(const struct env_socket *socket, struct step *step) {
  enum segment_kind kind = socket->first_incoming->kind;
  step->node = &socket->machine->node;
  step->peer = &socket->peer->machine->node;
  if (socket_must_wait(socket)) {
    step->kind = STEP_STALL;
  } else if (socket->state == SOCKET_LOST) {
    step->kind = STEP_CLOSED;
  } else if (kind == SEGMENT_DATA) {
    step->kind = STEP_DATA;
    step->callback = (any_function)socket->handler->on_data;
  } else if (kind == SEGMENT_CONNECT) {
    step->kind = STEP_ACCEPT;
    step->callback = (any_function)socket_acceptor(socket);
  } else if (kind == SEGMENT_ACCEPT) {
    step->kind = STEP_CONNECTED;
    step->callback = (any_function)socket->handler->on_connected;
  } else {
    step->kind = STEP_CLOSED;
    step->callback = socket->is_owned ? (any_function)socket->handler->on_closed : NULL;
  }
}

static void describe_timer(const struct env_timer *timer, struct step *step) {
  const struct machine *machine = machine_of_env(timer->env);
  const struct env_job *job = disk_job_of(timer);
  step->node = (struct sim_node *)&machine->node;
  if (machine->pause_count > 0) {
    step->kind = STEP_PARKED;
  } else if (job) {
    step->kind = STEP_DISK;
    step->callback = (any_function)job->done;
  } else if (timer->fire == socket_on_drained) {
    const struct env_socket *socket = timer->context;
    step->kind = STEP_DRAINED;
    step->peer = &socket->peer->machine->node;
    step->callback = socket->unsent ? NULL : (any_function)socket->handler->on_drained;
  } else {
    step->kind = STEP_TIMER;
    step->callback = step->fire;
  }
}

bool world_peek(const struct world *world, int64_t limit_us, struct step *step) {
  const struct timer_heap_entry *first = timer_heap_first(&world->queue);
  if (!first || first->due > limit_us)
    return false;
  const struct env_timer *timer = first->timer;
  *step = (struct step){STEP_HARNESS, first->due, .fire = (any_function)timer->fire};
  if (timer->fire == socket_on_arrival)
    describe_delivery(timer->context, step);
  else if (timer->env)
    describe_timer(timer, step);
  return true;
}
