#include "sim/clients/workload.h"

#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS 1e9

enum { MAX_KEY_BYTES = 16 };

void workload_init(struct workload *workload, const struct producer_options *options,
                   struct history_client *history, const struct sim_node *node) {
  size_t size = (size_t)options->value_bytes;
  *workload = (struct workload){
      .options = options,
      .history = history,
      .world = node->world,
      .random = {env_random(node->env)},
      .value = memory_allocate(size + sizeof(uint64_t)), /* it is filled a word at a time */
      .random_bytes = (size_t)((double)size * (1 - options->compressibility)),
      .origin_ms = env_now_ms(node->env),
      .is_blocked = true};
  memset(workload->value, 'x', size);
}

void workload_free(struct workload *workload) {
  free(workload->value);
}

static int64_t elapsed_ns(const struct workload *workload, int64_t now_ms) {
  return (now_ms - workload->origin_ms) * MILLISECOND_NS;
}

void workload_set_rate(struct workload *workload, double records_per_second, int64_t now_ms) {
  workload->interval_ns = records_per_second > 0 ? (int64_t)(SECOND_NS / records_per_second) : 0;
  workload->next_ns = elapsed_ns(workload, now_ms) + workload->interval_ns;
}

/* "key-" and a decimal number, written backwards from the end of `space`. */
static struct bytes draw_key(struct workload *workload, uint8_t space[MAX_KEY_BYTES]) {
  static const uint8_t PREFIX[] = {'k', 'e', 'y', '-'};
  uint64_t number = random_below(world_choice(workload->world, &workload->random),
                                 (uint64_t)workload->options->key_count);
  size_t start = MAX_KEY_BYTES;
  do {
    space[--start] = (uint8_t)('0' + number % 10);
    number /= 10;
  } while (number > 0);
  start -= sizeof PREFIX;
  memcpy(space + start, PREFIX, sizeof PREFIX);
  return (struct bytes){space + start, MAX_KEY_BYTES - start};
}

static struct bytes draw_value(struct workload *workload) {
  struct random_stream random = *world_choice(workload->world, &workload->random);
  uint8_t *value = workload->value;
  for (size_t at = HISTORY_STAMP_BYTES, end = workload->random_bytes; at < end;
       at += sizeof(uint64_t)) {
    uint64_t word = random_next(&random);
    memcpy(value + at, &word, sizeof word);
  }
  workload->random = random;
  size_t size = (size_t)workload->options->value_bytes;
  history_stamp(workload->history, value, size);
  return (struct bytes){value, size};
}

/* The next in turn among those whose partitions are known, or NULL. */
static struct outgoing_topic *take_topic(struct workload *workload,
                                         const struct accumulator *accumulator) {
  size_t count = workload->options->topics.count;
  for (size_t tried = 0; tried < count; tried++) {
    struct outgoing_topic *topic = &accumulator->topics[workload->next_topic];
    workload->next_topic = workload->next_topic + 1 < count ? workload->next_topic + 1 : 0;
    if (topic->partition_count > 0)
      return topic;
  }
  return NULL;
}

void workload_catch_up(struct workload *workload, struct accumulator *accumulator,
                       struct env *env) {
  int64_t now_ms = env_now_ms(env);
  int64_t now_ns = elapsed_ns(workload, now_ms);
  if (workload->is_blocked)
    workload->next_ns = now_ns; /* the time spent blocked is not made up for */
  workload->is_blocked = false;
  if (workload->interval_ns == 0 || workload->next_ns > now_ns)
    return;
  int64_t wall_ahead_ms = env_wall_ms(env) - now_ms;
  for (; workload->next_ns <= now_ns; workload->next_ns += workload->interval_ns) {
    bool has_room = accumulator->buffered_bytes < workload->options->buffer_bytes;
    struct outgoing_topic *topic = has_room ? take_topic(workload, accumulator) : NULL;
    if (!topic) {
      workload->is_blocked = true;
      return;
    }
    uint8_t key_space[MAX_KEY_BYTES];
    struct outgoing_record record = {.made_ms =
                                         workload->origin_ms + workload->next_ns / MILLISECOND_NS};
    record.timestamp = record.made_ms + wall_ahead_ms;
    if (workload->options->key_count > 0)
      record.key = draw_key(workload, key_space);
    record.value = draw_value(workload);
    accumulator_append(accumulator, topic, &record);
  }
}

int64_t workload_due_ms(const struct workload *workload) {
  if (workload->interval_ns == 0 || workload->is_blocked)
    return INT64_MAX;
  const struct producer_options *options = workload->options;
  /* A batch that fills up does not linger to the end. */
  double filling_ms = (double)options->batch_bytes / (options->value_bytes + 1.0) *
                      ((double)workload->interval_ns / MILLISECOND_NS);
  int64_t linger_ms = filling_ms < options->linger_ms ? (int64_t)filling_ms : options->linger_ms;
  int64_t made_ms = workload->next_ns / MILLISECOND_NS;
  bool is_within_tick = workload->next_ns % MILLISECOND_NS != 0;
  return workload->origin_ms + made_ms + max_i64(linger_ms, is_within_tick);
}
