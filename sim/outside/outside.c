/* Feeds the inputs to the world at their times, and knows where each address leads. */
#include "sim/outside/internal.h"
#include "sim/world/clocks.h"
#include "sim/world/stepping.h"

/* ---- Inputs ---- */

static const struct outside_input *next_input(const struct outside *outside) {
  bool has_more =
      outside->inputs && !outside->has_ended && outside->taken_count < outside->inputs->list.count;
  return has_more ? &outside->inputs->list.items[outside->taken_count] : NULL;
}

void outside_take_inputs(struct outside *outside) {
  const struct outside_input *input = next_input(outside);
  if (!input || env_timer_is_armed(&outside->input_timer))
    return;
  world_timer_start(outside->world, &outside->input_timer,
                    input->time_us - world_now_us(outside->world));
  outside->input_timer.cause = 0; /* nothing in the world led to it */
}

static void on_inputs_due(void *context) {
  struct outside *outside = context;
  const struct outside_input *input;
  while ((input = next_input(outside)) && input->time_us <= world_now_us(outside->world)) {
    outside->taken_count++;
    if (input->kind != OUTSIDE_INTERRUPT)
      passages_take(outside, input);
    else if (outside->on_interrupt)
      outside->on_interrupt(outside->interrupt_context);
  }
  outside_take_inputs(outside);
}

bool outside_can_take_inputs(const struct outside *outside) {
  struct step step;
  return !world_peek(outside->world, world_now_us(outside->world) + 1, &step);
}

void outside_on_interrupt(struct outside *outside, void (*callback)(void *context), void *context) {
  outside->on_interrupt = callback;
  outside->interrupt_context = context;
}

/* ---- Its life ---- */

struct outside *outside_create(struct world *world, const struct outside_inputs *inputs) {
  struct outside *outside = NEW(struct outside);
  outside->world = world;
  outside->inputs = inputs;
  outside->input_timer = env_timer_of(on_inputs_due, outside);
  if (inputs)
    world_set_start_wall_ms(world, inputs->start_wall_ms);
  outside_take_inputs(outside);
  return outside;
}

void outside_observe(struct outside *outside, const struct outside_observer *observer) {
  *VECTOR_PUSH(&outside->observers) = *observer;
}

bool outside_is_served(const struct outside *outside) {
  return outside->inputs != NULL;
}

void outside_end(struct outside *outside) {
  if (outside->has_ended)
    return;
  outside->has_ended = true;
  world_timer_stop(outside->world, &outside->input_timer);
  for (size_t i = 0; i < outside->passages.count; i++)
    if (outside->passages.items[i])
      passage_drop(outside->passages.items[i]);
  OUTSIDE_NOTIFY(outside, on_end);
}

bool outside_has_ended(const struct outside *outside) {
  return outside->has_ended;
}

void outside_halt(struct outside *outside) {
  outside->observers.count = 0;
  outside_end(outside);
}

void outside_free(struct outside *outside) {
  applications_free(outside);
  free(outside->passages.items);
  free(outside->observers.items);
  free(outside);
}

/* ---- Addresses ---- */

static struct sim_cluster *cluster_at(const struct outside *outside,
                                      struct outside_address address) {
  if (address.cluster == OUTSIDE_SWITCH && outside->setting.cluster)
    return outside->setting.cluster;
  size_t index = address.cluster == OUTSIDE_SWITCH ? 0 : (size_t)address.cluster;
  return index < world_cluster_count(outside->world) ? world_cluster(outside->world, index) : NULL;
}

/* For any broker it takes them in turn, as a name with several addresses would have it, and passes
 * over those that are down. */
static struct sim_node *broker_at(const struct outside *outside, struct outside_address address) {
  const struct sim_cluster *cluster = cluster_at(outside, address);
  if (!cluster)
    return NULL;
  struct sim_nodes brokers = cluster->brokers;
  if (address.broker != OUTSIDE_ANY_BROKER)
    return (size_t)address.broker <= brokers.count ? brokers.items[address.broker - 1] : NULL;
  for (size_t i = 0; i < brokers.count; i++) {
    struct sim_node *broker = brokers.items[(outside->switch_turn + i) % brokers.count];
    if (broker->state == NODE_UP)
      return broker;
  }
  return NULL;
}

struct sim_node *outside_route(struct outside *outside, struct outside_address address) {
  outside->switch_turn += address.broker == OUTSIDE_ANY_BROKER;
  return broker_at(outside, address);
}

bool outside_is_up(const struct outside *outside, struct outside_address address) {
  const struct sim_node *broker = broker_at(outside, address);
  return broker && broker->state == NODE_UP;
}

struct outside_address outside_address_of(const struct outside *outside,
                                          const struct outside_connection *connection,
                                          const struct sim_node *broker) {
  bool follows_switch =
      connection->address.cluster == OUTSIDE_SWITCH && !outside->setting.is_bootstrap_only;
  return (struct outside_address){follows_switch ? OUTSIDE_SWITCH : (int32_t)broker->cluster->index,
                                  broker->id};
}

void outside_set_switch(struct outside *outside, struct outside_switch setting) {
  outside->setting = setting;
  for (size_t i = 0; i < outside->passages.count && !setting.keeps_connections; i++) {
    struct passage *passage = outside->passages.items[i];
    if (passage && passage->public.address.cluster == OUTSIDE_SWITCH && passage->public.cluster &&
        passage->public.cluster != setting.cluster)
      passage_drop(passage);
  }
  OUTSIDE_NOTIFY(outside, on_switch, setting.cluster);
}
