/* Well-formed requests of every API, with values that name real things or lie at the edges. None
 * may trip an assertion or a sanitizer, or stop a broker. An argument gives the number of seeds. */
#include "tests/unit/test.h"

#include "broker/wire/batch_builder.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/records.h"
#include "sim/world/view.h"
#include "tests/unit/group/group_bench.h"
#include "tests/unit/wire/random_message.h"

enum { REQUESTS_A_SEED = 6000, CLIENT_COUNT = 24, TIMEOUT_MS = 300, STEP_US = 2000 };

static const char *const WORDS[] = {"t",
                                    "t",
                                    "t",
                                    "t",
                                    "t",
                                    "t",
                                    "g",
                                    "g",
                                    "m",
                                    "m",
                                    "",
                                    "",
                                    "new",
                                    "__consumer_offsets",
                                    "__mirror_state",
                                    "__cluster_metadata",
                                    "consumer",
                                    "range",
                                    ".*",
                                    "(",
                                    "../x",
                                    "segment.bytes",
                                    "min.insync.replicas",
                                    "bootstrap.servers",
                                    "source.cluster.id",
                                    "nowhere:1",
                                    "14",
                                    "-1"};
static const int64_t NUMBERS[] = {0, 0,     0,     0,         0,         1,         1,        1,
                                  1, -1,    -1,    -1,        -1,        -2,        2,        3,
                                  7, 10000, 10000, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};

static int64_t seed_count = 1;

static int64_t any_number(struct message_maker *maker) {
  return NUMBERS[test_random(&maker->seed) % COUNT_OF(NUMBERS)];
}

static struct bytes any_batch(struct message_maker *maker) {
  struct batch_builder builder = {0};
  struct batch_options options = {.has_producer = test_random(&maker->seed) & 1};
  options.producer_id = any_number(maker);
  options.producer_epoch = (int16_t)any_number(maker);
  options.base_sequence = (int32_t)any_number(maker);
  batch_builder_begin(&builder, options);
  batch_builder_add(&builder, any_number(maker), (struct bytes){0}, bytes_of_text("value"));
  uint8_t *batch = batch_builder_finish(&builder, NULL);
  size_t size = batch_size(batch);
  if (test_random(&maker->seed) % 3 == 0) {
    size_t place = (size_t)test_between(&maker->seed, BATCH_AT_LEADER_EPOCH, (int64_t)size - 1);
    batch[place] = (uint8_t)test_random(&maker->seed);
    batch_update_crc(batch);
  }
  struct bytes copy = arena_bytes(&maker->arena, (struct bytes){batch, size});
  batch_builder_free(&builder);
  return copy;
}

static void fill_with_edges(struct message_maker *maker, const struct wire_field *field,
                            void *value) {
  const struct uuid *topic_id = maker->context;
  const char *word = WORDS[test_random(&maker->seed) % COUNT_OF(WORDS)];
  int64_t number = any_number(maker);
  if (field->kind == WIRE_BOOL)
    *(bool *)value = number > 0;
  else if (field->kind == WIRE_UUID)
    *(struct uuid *)value = number < 0 ? (struct uuid){{(uint8_t)(number & 1)}} : *topic_id;
  else if (field->kind == WIRE_STRING)
    *(const char **)value = word;
  else if (field->kind == WIRE_RAW_STRING || field->kind == WIRE_BYTES)
    *(struct bytes *)value = bytes_of_text(word);
  else if (field->kind == WIRE_RECORDS)
    *(struct bytes *)value = any_batch(maker);
  else /* Ten thousand partitions are allowed, but slow. */
    memcpy(value, number == 10000 && !text_ends_with(field->name, "_ms") ? &NUMBERS[5] : &number,
           field->item_size);
}

static void count_answer(void *context, const struct reply *reply) {
  *(int *)context += reply->response != NULL;
}

static void send_odd_requests(struct group_bench *bench, uint64_t seed) {
  struct uuid topic_id = view_topic(bench->cluster, "t")->id;
  struct message_maker maker = {.seed = seed, .fill = fill_with_edges, .context = &topic_id};
  size_t api_count = 0;
  while (wire_apis[api_count])
    api_count++;
  struct client *clients[CLIENT_COUNT];
  for (size_t i = 0; i < CLIENT_COUNT; i++) {
    struct address address;
    address_set(&address, bench->cluster->brokers.items[i % 3]->host, SIM_BROKER_PORT);
    clients[i] = client_new(bench->env, &address, "odd");
  }
  int answer_count = 0;
  for (int i = 0; i < REQUESTS_A_SEED; i++) {
    const struct wire_api *api = wire_apis[test_random(&maker.seed) % api_count];
    if (api == &delete_topics_api && i < REQUESTS_A_SEED * 9 / 10)
      api = &produce_api; /* so that the others find the topic */
    int16_t version = (int16_t)test_between(&maker.seed, api->min_version, api->max_version);
    struct exchange exchange = {api,
                                random_message(&maker, api->request, version),
                                TIMEOUT_MS,
                                version,
                                version,
                                .on_reply = count_answer,
                                .context = &answer_count};
    client_send(clients[i % CLIENT_COUNT], &exchange, NULL);
    arena_reset(&maker.arena);
    world_run_for(bench->world, STEP_US);
  }
  for (size_t i = 0; i < CLIENT_COUNT; i++)
    client_free(clients[i]);
  arena_free(&maker.arena);
  assert_true(answer_count > REQUESTS_A_SEED / 4);
}

static void brokers_outlast_odd_requests(void **state) {
  for (int64_t seed = 1; seed <= seed_count; seed++) {
    assert_int_equal(group_bench_setup(state), 0);
    struct group_bench *bench = *state;
    send_odd_requests(bench, (uint64_t)seed);
    group_bench_sleep(bench, 20);
    for (size_t i = 0; i < bench->cluster->brokers.count; i++) {
      const struct sim_node *broker = bench->cluster->brokers.items[i];
      assert_int_equal(broker->state, NODE_UP);
      const struct metadata_response *response = group_line_ask(
          group_line_to(bench, broker), &metadata_api, 12, &metadata_request_default);
      assert_int_equal(response->brokers_count, 3);
    }
    group_bench_teardown(state);
  }
}

int main(int argc, char **argv) {
  if (argc > 1 && !text_to_i64(argv[1], &seed_count))
    return 2;
  const struct CMUnitTest tests[] = {cmocka_unit_test(brokers_outlast_odd_requests)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
