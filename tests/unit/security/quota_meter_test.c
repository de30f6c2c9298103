#include "tests/unit/test.h"

#include "broker/security/buckets.h"
#include "broker/security/quota_meter.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/records.h"
#include "sim/world/node.h"

struct bench {
  struct world *world;
  struct broker_config config;
  struct listener_config listener;
  struct image image;
  struct meter *meter;
};

static int setup(void **state) {
  struct bench *bench = *state = NEW(struct bench);
  bench->world = world_create(&(struct world_options){.seed = 1, .no_perturbations = true});
  struct sim_node *node =
      sim_node_create(bench->world, &(struct sim_node_spec){.name = "node", .site = "A"});
  sim_node_start(node);
  bench->config = (struct broker_config){.quota_windows = 11,
                                         .quota_window_seconds = 1,
                                         .mutation_quota_windows = 11,
                                         .mutation_quota_window_seconds = 1};
  bench->listener.serves_broker = true;
  bench->meter = quota_meter_new(node->env, &bench->config, &bench->image);
  return 0;
}

static int teardown(void **state) {
  struct bench *bench = *state;
  quota_meter_free(bench->meter);
  image_free(&bench->image);
  world_free(bench->world);
  free(bench);
  return 0;
}

static void set_limit(struct bench *bench, struct quota_entity entity, enum quota_kind kind,
                      double limit) {
  double limits[QUOTA_KIND_COUNT] = {0};
  limits[kind] = limit;
  quota_table_set(&bench->image.quotas, entity, limits);
}

static struct request request_of(struct bench *bench, const struct wire_api *api,
                                 const char *principal, const char *client_id) {
  return (struct request){.api = api,
                          .version = api->max_version,
                          .client_version = api->max_version,
                          .principal = principal,
                          .client_id = client_id,
                          .listener = &bench->listener,
                          .meter = bench->meter};
}

/* Returns the wait. */
static int32_t charge(struct request request, size_t bytes) {
  request.meter->charge(request.meter, &request, (struct request_cost){bytes, bytes});
  arena_free(&request.arena);
  return request.throttle_ms;
}

static int32_t produce(struct bench *bench, const char *principal, const char *client_id,
                       size_t bytes) {
  return charge(request_of(bench, &produce_api, principal, client_id), bytes);
}

static void the_most_specific_quota_applies(void **state) {
  struct bench *bench = *state;
  const struct quota_entity by_precedence[] = {
      {{"u", "c"}},           {{"u", QUOTA_DEFAULT}},           {{"u"}},
      {{QUOTA_DEFAULT, "c"}}, {{QUOTA_DEFAULT, QUOTA_DEFAULT}}, {{QUOTA_DEFAULT}},
      {{NULL, "c"}},          {{NULL, QUOTA_DEFAULT}}};
  for (size_t i = 0; i < COUNT_OF(by_precedence); i++)
    set_limit(bench, by_precedence[i], QUOTA_PRODUCED_BYTES, 1000.0 * (double)(i + 1));
  for (size_t i = 0; i < COUNT_OF(by_precedence); i++) {
    assert_int_equal(produce(bench, "User:u", "c", 12000 * (i + 1)), 2000);
    /* An entity that limits something else is passed over. */
    set_limit(bench, by_precedence[i], QUOTA_FETCHED_BYTES, 1);
    world_run_for(bench->world, 60 * SECOND_US);
  }
  assert_int_equal(produce(bench, "User:u", "c", 1 << 30), 0);
}

static void clients_share_only_what_their_quota_names(void **state) {
  struct bench *bench = *state;
  set_limit(bench, (struct quota_entity){{QUOTA_DEFAULT}}, QUOTA_PRODUCED_BYTES, 1000);
  assert_int_equal(produce(bench, "User:u", "one", 10000), 0);
  assert_int_equal(produce(bench, "User:v", "one", 10000), 0);
  assert_int_equal(produce(bench, "User:u", "two", 500), 500);
  world_run_for(bench->world, SECOND_US);
  assert_int_equal(produce(bench, "User:u", "one", 500), 0);
}

static void a_fetch_is_cut_to_its_quota_unless_it_is_a_followers(void **state) {
  struct bench *bench = *state;
  set_limit(bench, (struct quota_entity){{QUOTA_DEFAULT}}, QUOTA_FETCHED_BYTES, 1000);
  struct fetch_request body = fetch_request_default;
  struct request request = request_of(bench, &fetch_api, "User:u", "c");
  request.body = &body;
  bench->meter->prepare(bench->meter, &request);
  assert_int_equal(body.max_bytes, 11000);
  assert_int_equal(charge(request, 11000), 1000);
  body = fetch_request_default;
  body.replica_state.replica_id = 2;
  bench->meter->prepare(bench->meter, &request);
  assert_int_equal(body.max_bytes, INT32_MAX);
  assert_int_equal(charge(request, 1 << 30), 0);
}

static void a_wait_for_request_time_is_at_most_a_window(void **state) {
  struct bench *bench = *state;
  set_limit(bench, (struct quota_entity){{"u"}}, QUOTA_REQUEST_TIME, 0.01);
  struct request request = request_of(bench, &metadata_api, "User:u", "c");
  for (int i = 0; i < 20; i++)
    assert_int_equal(charge(request, 0), 0);
  assert_int_equal(charge(request, 0), 500);
  assert_int_equal(charge(request, 1 << 30), 1000);
}

static void mutations_are_refused_only_to_versions_that_know_why(void **state) {
  struct bench *bench = *state;
  set_limit(bench, (struct quota_entity){{"u"}}, QUOTA_MUTATIONS, 2);
  struct request request = request_of(bench, &create_topics_api, "User:u", "c");
  assert_true(request_take_mutations(&request, 30));
  assert_int_equal(request.throttle_ms, 0);
  assert_false(request_take_mutations(&request, 100));
  assert_int_equal(request.throttle_ms, 4000);
  request.client_version = 5;
  assert_true(request_take_mutations(&request, 2));
  assert_int_equal(request.throttle_ms, 5000);
  arena_free(&request.arena);
}

static void refused_connections_do_not_count(void **state) {
  struct bench *bench = *state;
  set_limit(bench, (struct quota_entity){{[QUOTA_IP] = QUOTA_DEFAULT}}, QUOTA_CONNECTIONS, 2);
  for (int i = 0; i < 50; i++)
    assert_int_equal(bench->meter->admit(bench->meter, "10.0.0.1"), i < 20 ? 0 : 500);
  assert_int_equal(bench->meter->admit(bench->meter, "10.0.0.2"), 0);
  world_run_for(bench->world, SECOND_US);
  assert_int_equal(bench->meter->admit(bench->meter, "10.0.0.1"), 0);
}

static void buckets_are_bounded_and_a_busy_one_stays(void **state) {
  struct buckets buckets = {0};
  for (uint32_t i = 0; i < 2 * MAX_BUCKETS; i++) {
    buckets_get(&buckets, (struct bytes){(const uint8_t *)&i, sizeof i}, 1, 0)->level++;
    buckets_get(&buckets, bytes_of_text("the busy one"), 1, 0)->level++;
  }
  assert_int_equal(HASH_COUNT(buckets.by_key), MAX_BUCKETS);
  assert_int_equal(buckets_get(&buckets, bytes_of_text("the busy one"), 1, 0)->level,
                   2 * MAX_BUCKETS);
  buckets_get(&buckets, bytes_of_text("a later one"), 1, 1000);
  assert_int_equal(HASH_COUNT(buckets.by_key), 2);
  buckets_free(&buckets);
}

#define METER_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void) {
  const struct CMUnitTest tests[] = {
      METER_TEST(the_most_specific_quota_applies),
      METER_TEST(clients_share_only_what_their_quota_names),
      METER_TEST(a_fetch_is_cut_to_its_quota_unless_it_is_a_followers),
      METER_TEST(a_wait_for_request_time_is_at_most_a_window),
      METER_TEST(mutations_are_refused_only_to_versions_that_know_why),
      METER_TEST(refused_connections_do_not_count),
      METER_TEST(buckets_are_bounded_and_a_busy_one_stays),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
