/* Well-formed requests of every API, with values that name real things or lie at the edges. None
 * may trip an assertion or a sanitizer, or stop a broker. Arguments give the number of seeds, and
 * the first. */
#include "tests/unit/test.h"

#include "broker/controller/responses.h"
#include "broker/wire/batch_builder.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/consumer_groups.h"
#include "broker/wire/messages/records.h"
#include "broker/wire/messages/transactions.h"
#include "sim/world/view.h"
#include "tests/unit/group/group_bench.h"
#include "tests/unit/server/plausible_message.h"

enum { REQUESTS_A_SEED = 6000, CLIENT_COUNT = 24, TIMEOUT_MS = 4000, STEP_US = 10000 };

/* Fewer would mean that the requests have stopped reaching far. */
enum { MIN_SUCCEEDING_APIS = 45 };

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

static int64_t seed_count = 1, first_seed = 1;

/* One connection, with one request at a time. */
struct actor {
  struct run *run;
  struct client *client;
  const struct wire_api *api;
  struct call call;
  struct told told;
};

struct run {
  struct group_bench *bench;
  struct message_maker maker;
  struct uuid topic_id;
  struct actor actors[CLIENT_COUNT];
  struct told latest; /* to any actor */
  int answer_count;
};

static bool has_succeeded[INT16_MAX]; /* by API key */

static int64_t any_number(struct message_maker *maker) {
  return NUMBERS[test_random(&maker->seed) % COUNT_OF(NUMBERS)];
}

static struct bytes any_batch(struct message_maker *maker) {
  struct batch_builder builder = {0};
  struct batch_options options = {.has_producer = test_random(&maker->seed) & 1};
  options.producer_id = any_number(maker);
  options.producer_epoch = (int16_t)any_number(maker);
  options.base_sequence = (int32_t)any_number(maker);
  if (test_random(&maker->seed) % 2 == 0) {
    const struct told *told = &((const struct run *)maker->context)->latest;
    options.producer_id = told->producer_id;
    options.producer_epoch = (int16_t)told->producer_epoch;
    options.transactional = options.has_producer;
  }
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
  const struct run *run = maker->context;
  const char *word = WORDS[test_random(&maker->seed) % COUNT_OF(WORDS)];
  int64_t number = any_number(maker);
  if (test_random(&maker->seed) % 50 == 0)
    word = arena_format(&maker->arena, "%0*d", INT16_MAX, 0);
  if (field->kind == WIRE_BOOL)
    *(bool *)value = number > 0;
  else if (field->kind == WIRE_UUID)
    *(struct uuid *)value = number < 0 ? (struct uuid){{(uint8_t)(number & 1)}} : run->topic_id;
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

static void on_reply(void *context, const struct reply *reply) {
  struct actor *actor = context;
  if (!reply->response)
    return;
  actor->run->answer_count++;
  has_succeeded[actor->api->key] |= response_has_error(actor->api, reply->response, ERR_NONE);
  remember_response(&actor->told, actor->api->response, reply->response);
  remember_response(&actor->run->latest, actor->api->response, reply->response);
}

/* These take several requests in a row to get anywhere, so they are drawn more often. */
static const struct wire_api *const CONVERSATIONS[] = {
    &join_group_api,       &join_group_api,
    &sync_group_api,       &consumer_group_heartbeat_api,
    &heartbeat_api,        &consumer_group_heartbeat_api,
    &offset_commit_api,    &txn_offset_commit_api,
    &produce_api,          &add_offsets_to_txn_api,
    &init_producer_id_api, &add_partitions_to_txn_api,
    &end_txn_api,          &fetch_api};

static const struct wire_api *any_api(struct run *run, bool spares_topic) {
  uint64_t *seed = &run->maker.seed;
  size_t count = 1;
  while (wire_apis[count])
    count++;
  const struct wire_api *api = wire_apis[test_random(seed) % count];
  if (test_random(seed) % 2 == 0 || (api == &delete_topics_api && spares_topic))
    return CONVERSATIONS[test_random(seed) % COUNT_OF(CONVERSATIONS)];
  return api;
}

/* A short timeout closes the connection under a request that is held. */
static void send_one(struct run *run, struct actor *actor, const struct wire_api *api) {
  static const uint64_t ODD_ONE_IN[] = {1, 4, 15, 100};
  uint64_t *seed = &run->maker.seed;
  int16_t version = (int16_t)test_between(seed, api->min_version, api->max_version);
  void *request = random_message(&run->maker, api->request, version);
  make_plausible(&(struct taming){&run->maker, test_random(seed) % 3 ? &actor->told : &run->latest,
                                  run->topic_id, version,
                                  ODD_ONE_IN[test_random(seed) % COUNT_OF(ODD_ONE_IN)]},
                 api->request, request);
  int32_t timeout_ms = test_random(seed) % 4 == 0 ? (int32_t)test_between(seed, 1, 20) : TIMEOUT_MS;
  struct exchange exchange = {
      api, request, timeout_ms, version, version, .on_reply = on_reply, .context = actor};
  actor->api = api;
  client_send(actor->client, &exchange, &actor->call);
  arena_reset(&run->maker.arena);
}

static void send_odd_requests(struct group_bench *bench, uint64_t seed) {
  static const char *const GROUPS[] = {"g", "h", "i", "j", "k", "l"};
  size_t group_count = COUNT_OF(GROUPS) - (seed - 1) % COUNT_OF(GROUPS);
  struct run run = {bench,
                    {.seed = seed, .fill = fill_with_edges, .context = &run},
                    .topic_id = view_topic(bench->cluster, "t")->id,
                    .latest.group_id = "g"};
  for (size_t i = 0; i < CLIENT_COUNT; i++) {
    struct address address;
    address_set(&address, bench->cluster->brokers.items[i % 3]->host, SIM_BROKER_PORT);
    run.actors[i] = (struct actor){&run, .client = client_new(bench->env, &address, "odd"),
                                   .told.group_id = GROUPS[i * group_count / CLIENT_COUNT]};
  }
  for (int i = 0; i < REQUESTS_A_SEED; i++) {
    struct actor *actor = &run.actors[i % CLIENT_COUNT];
    if (!call_is_running(&actor->call))
      send_one(&run, actor, any_api(&run, i < REQUESTS_A_SEED * 9 / 10));
    world_run_for(bench->world, STEP_US);
  }
  for (size_t i = 0; i < CLIENT_COUNT; i++) {
    call_cancel(&run.actors[i].call);
    client_free(run.actors[i].client);
  }
  arena_free(&run.maker.arena);
  assert_true(run.answer_count > REQUESTS_A_SEED / 10);
}

static void expect_all_to_serve(struct group_bench *bench) {
  group_bench_sleep(bench, 30);
  for (size_t i = 0; i < bench->cluster->brokers.count; i++) {
    const struct sim_node *broker = bench->cluster->brokers.items[i];
    assert_int_equal(broker->state, NODE_UP);
    const struct metadata_response *response =
        group_line_ask(group_line_to(bench, broker), &metadata_api, 12, &metadata_request_default);
    assert_int_equal(response->brokers_count, 3);
  }
}

/* They then read back all that the requests made them write. */
static void restart_all(struct group_bench *bench) {
  for (size_t i = 0; i < bench->cluster->nodes.count; i++) {
    sim_node_crash(bench->cluster->nodes.items[i]);
    sim_node_start(bench->cluster->nodes.items[i]);
  }
}

static void brokers_outlast_odd_requests(void **state) {
  for (int64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
    if (seed_count > 1)
      print_message("seed %lld\n", (long long)seed);
    assert_int_equal(group_bench_setup_with_racks(state), 0);
    send_odd_requests(*state, (uint64_t)seed);
    expect_all_to_serve(*state);
    restart_all(*state);
    expect_all_to_serve(*state);
    group_bench_teardown(state);
  }
  size_t succeeded_count = 0;
  for (size_t i = 0; wire_apis[i]; i++)
    succeeded_count += has_succeeded[wire_apis[i]->key];
  assert_in_range(succeeded_count, MIN_SUCCEEDING_APIS, INT16_MAX);
}

int main(int argc, char **argv) {
  if ((argc > 1 && !text_to_i64(argv[1], &seed_count)) ||
      (argc > 2 && !text_to_i64(argv[2], &first_seed)))
    return 2;
  const struct CMUnitTest tests[] = {cmocka_unit_test(brokers_outlast_odd_requests)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
