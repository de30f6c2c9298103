/* An input is an array that begins with its time in microseconds:
 *   [TIME, "connect", CONNECTION, CLUSTER, BROKER]   [TIME, "request", CONNECTION, BASE64]
 *   [TIME, "close", CONNECTION]                      [TIME, "interrupt"] */
#include "reports/outside_json.h"

#include <xxhash.h>

#include "broker/net/frame.h"
#include "broker/sasl/attributes.h"
#include "sim/world/cluster.h"

/* In the year 2200. Microseconds since 1970 must not overflow. */
#define MAX_START_WALL_MS INT64_C(7258118400000)

static const char *const KINDS[] = {[OUTSIDE_CONNECT] = "connect",
                                    [OUTSIDE_REQUEST] = "request",
                                    [OUTSIDE_CLOSE] = "close",
                                    [OUTSIDE_INTERRUPT] = "interrupt"};

static json_t *json_of_input(const struct outside_input *input) {
  json_t *row = json_pack("[I, s]", (json_int_t)input->time_us, KINDS[input->kind]);
  if (input->kind != OUTSIDE_INTERRUPT)
    json_array_append_new(row, json_integer(input->connection));
  if (input->kind == OUTSIDE_CONNECT) {
    json_array_append_new(row, json_integer(input->address.cluster));
    json_array_append_new(row, json_integer(input->address.broker));
  } else if (input->kind == OUTSIDE_REQUEST) {
    struct arena arena = {0};
    json_array_append_new(row, json_string_nocheck(base64_encode(&arena, input->frame)));
    arena_free(&arena);
  }
  return row;
}

json_t *json_of_outside(const struct outside_inputs *inputs) {
  json_t *rows = json_array();
  for (size_t i = 0; i < inputs->list.count; i++)
    json_array_append_new(rows, json_of_input(&inputs->list.items[i]));
  return json_pack("{s:I, s:o}", "start_wall_ms", (json_int_t)inputs->start_wall_ms, "inputs",
                   rows);
}

uint64_t outside_checksum(const struct outside_inputs *inputs) {
  uint64_t sum = (uint64_t)inputs->start_wall_ms;
  for (size_t i = 0; i < inputs->list.count; i++) {
    const struct outside_input *input = &inputs->list.items[i];
    int64_t numbers[] = {input->time_us, input->kind, input->connection, input->address.cluster,
                         input->address.broker};
    sum = XXH64(input->frame.data, input->frame.size, XXH64(numbers, sizeof numbers, sum));
  }
  return sum;
}

/* ---- Reading ---- */

struct reading {
  struct outside_inputs *inputs;
  int64_t time_us;
  uint32_t connection_count;
  struct arena arena;
};

static bool is_within(const json_t *value, int64_t lowest, int64_t highest) {
  return json_is_integer(value) && json_integer_value(value) >= lowest &&
         json_integer_value(value) <= highest;
}

static const char *read_details(struct reading *reading, const json_t *row,
                                struct outside_input *input) {
  reading->connection_count += input->kind == OUTSIDE_CONNECT;
  int64_t lowest = input->kind == OUTSIDE_CONNECT ? reading->connection_count : 1;
  if (!is_within(json_array_get(row, 2), lowest, reading->connection_count))
    return "connections in \"outside\" must count from 1, and each must begin with its connect";
  input->connection = (uint32_t)json_integer_value(json_array_get(row, 2));
  if (input->kind == OUTSIDE_CONNECT) {
    const json_t *cluster = json_array_get(row, 3), *broker = json_array_get(row, 4);
    if (!is_within(cluster, OUTSIDE_SWITCH, INT32_MAX) || !is_within(broker, 0, SIM_MAX_BROKERS))
      return "a connect in \"outside\" must name a cluster and a broker";
    input->address = (struct outside_address){(int32_t)json_integer_value(cluster),
                                              (int32_t)json_integer_value(broker)};
  } else if (input->kind == OUTSIDE_REQUEST) {
    input->frame = base64_decode(&reading->arena, json_string_value(json_array_get(row, 3)));
    if (input->frame.size == 0 || frame_whole_size(input->frame, INT32_MAX) != input->frame.size)
      return "a request in \"outside\" must be one whole frame in base64";
  }
  return NULL;
}

static const char *read_input(struct reading *reading, const json_t *row) {
  if (!is_within(json_array_get(row, 0), reading->time_us, FOREVER_US))
    return "each input in \"outside\" must begin with a time, from 1 and in order";
  reading->time_us = json_integer_value(json_array_get(row, 0));
  size_t kind = 0;
  while (kind < COUNT_OF(KINDS) &&
         !text_equal(KINDS[kind], json_string_value(json_array_get(row, 1))))
    kind++;
  if (kind == COUNT_OF(KINDS))
    return "an input in \"outside\" must be a connect, request, close or interrupt";
  struct outside_input input = {reading->time_us, .kind = (enum outside_input_kind)kind};
  const char *flaw = kind == OUTSIDE_INTERRUPT ? NULL : read_details(reading, row, &input);
  if (!flaw)
    outside_inputs_add(reading->inputs, input);
  return flaw;
}

const char *json_to_outside(const json_t *value, struct outside_inputs *inputs) {
  const json_t *start = json_object_get(value, "start_wall_ms");
  const json_t *rows = json_object_get(value, "inputs");
  if (!is_within(start, 0, MAX_START_WALL_MS) || !json_is_array(rows))
    return "\"outside\" must have a time \"start_wall_ms\" and a list of \"inputs\"";
  inputs->start_wall_ms = json_integer_value(start);
  struct reading reading = {inputs, .time_us = 1};
  const char *flaw = NULL;
  for (size_t i = 0; i < json_array_size(rows) && !flaw; i++) {
    reading.arena = (struct arena){0};
    flaw = read_input(&reading, json_array_get(rows, i));
    arena_free(&reading.arena);
  }
  return flaw;
}
