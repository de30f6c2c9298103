#include "tests/unit/group/group_bench.h"

#include "broker/metadata/image.h"
#include "broker/security/authorizer.h"
#include "sim/world/view.h"
#include "tests/unit/test.h"

enum { PATIENCE_MS = 120000 };

static void on_reply(void *context, const struct reply *reply) {
  struct group_line *line = context;
  if (reply->response)
    line->response = wire_copy(line->api->response, reply->response, &line->bench->arena);
}

static bool is_answered(void *context) {
  return !call_is_running(&((struct group_line *)context)->call);
}

struct group_line *group_line_to(struct group_bench *bench, const struct sim_node *broker) {
  struct address address;
  assert_true(address_set(&address, broker->host, SIM_BROKER_PORT));
  struct group_line *line = ARENA_NEW(&bench->arena, struct group_line, 1);
  *line = (struct group_line){
      .bench = bench, .client = client_new(bench->env, &address, "tester"), .next = bench->lines};
  bench->lines = line;
  return line;
}

struct sim_node *group_bench_coordinator(const struct group_bench *bench) {
  return sim_cluster_node(bench->cluster, view_partition(bench->cluster, OFFSETS_TOPIC, 0)->leader);
}

struct group_line *group_line_open(struct group_bench *bench) {
  return group_line_to(bench, group_bench_coordinator(bench));
}

static struct exchange exchange_of(struct group_line *line, const struct wire_api *api,
                                   const void *request) {
  line->api = api;
  line->response = NULL;
  return (struct exchange){api, request, PATIENCE_MS, .on_reply = on_reply, .context = line};
}

void group_line_send(struct group_line *line, const struct wire_api *api, int16_t version,
                     const void *request) {
  struct exchange exchange = exchange_of(line, api, request);
  exchange.max_version = version;
  client_send(line->client, &exchange, &line->call);
}

const void *group_line_await(struct group_line *line) {
  assert_true(world_await(line->bench->world, is_answered, line, 2 * MILLISECOND_US * PATIENCE_MS));
  assert_non_null(line->response);
  return line->response;
}

const void *group_line_ask(struct group_line *line, const struct wire_api *api, int16_t version,
                           const void *request) {
  group_line_send(line, api, version, request);
  return group_line_await(line);
}

void group_line_send_commit(struct group_line *line, int16_t version, const char *member_id,
                            int32_t generation, int64_t offset) {
  struct offset_commit_request_partition partition = {0, offset, 0, bytes_of_text("note")};
  struct offset_commit_request_topic topic = {"t", .partitions = &partition, 1};
  struct offset_commit_request request = {.group_id = "g",
                                          .generation_id_or_member_epoch = generation,
                                          .member_id = member_id,
                                          .topics = &topic,
                                          .topics_count = 1};
  group_line_send(line, &offset_commit_api, version, &request);
}

error_code group_line_await_commit(struct group_line *line) {
  const struct offset_commit_response *response = group_line_await(line);
  return response->topics[0].partitions[0].error_code;
}

error_code group_line_commit(struct group_line *line, const char *member_id, int32_t generation,
                             int64_t offset) {
  group_line_send_commit(line, 9, member_id, generation, offset);
  return group_line_await_commit(line);
}

void group_bench_sleep(struct group_bench *bench, int seconds) {
  world_run_for(bench->world, seconds * SECOND_US);
}

static const void *administer(struct group_bench *bench, struct destination destination,
                              const struct wire_api *api, const void *request) {
  struct group_line line = {.bench = bench};
  struct exchange exchange = exchange_of(&line, api, request);
  cluster_client_send(bench->admin, &destination, &exchange, &line.call);
  const void *response = group_line_await(&line);
  group_bench_sleep(bench, 2);
  return response;
}

void group_bench_create_topic(struct group_bench *bench) {
  struct create_topics_request_topic topic = {"t", .num_partitions = 2, .replication_factor = 3};
  struct create_topics_request request = {&topic, 1, .timeout_ms = 30000};
  const struct create_topics_response *response =
      administer(bench, (struct destination){0}, &create_topics_api, &request);
  assert_int_equal(response->topics[0].error_code, ERR_NONE);
}

void group_bench_delete_topic(struct group_bench *bench) {
  struct delete_topics_request_topic topic = {.name = "t"};
  struct delete_topics_request request = {&topic, 1, .timeout_ms = 30000};
  const struct delete_topics_response *response =
      administer(bench, (struct destination){0}, &delete_topics_api, &request);
  assert_int_equal(response->responses[0].error_code, ERR_NONE);
}

static bool is_ready(void *context) {
  const struct sim_cluster *cluster = context;
  for (size_t i = 0; i < cluster->brokers.count; i++)
    if (!view_is_ready(cluster->brokers.items[i]))
      return false;
  return true;
}

static void start_cluster(struct group_bench *bench, const char *racks) {
  struct properties config = {0};
  properties_set(&config, "offsets.topic.num.partitions", "1");
  properties_set(&config, "group.max.size", "3");
  properties_set(&config, "authorizer.class.name", STANDARD_AUTHORIZER);
  properties_set(&config, "super.users", "User:ANONYMOUS");
  if (*racks)
    properties_set(&config, "replica.selector.class",
                   "org.apache.kafka.common.replica.RackAwareReplicaSelector");
  struct sim_cluster_spec spec = {.name = "A",
                                  .brokers = 3,
                                  .controllers = 1,
                                  .racks = text_split(racks, ','),
                                  .config = &config,
                                  .program = &sim_server_program};
  bench->cluster = sim_cluster_create(bench->world, &spec, NULL);
  text_list_free(&spec.racks);
  properties_free(&config);
  assert_non_null(bench->cluster);
  assert_true(world_await(bench->world, is_ready, bench->cluster, 60 * SECOND_US));
}

static int setup(void **state, const char *racks) {
  struct group_bench *bench = *state = NEW(struct group_bench);
  bench->world = world_create(&(struct world_options){.seed = 1, .no_perturbations = true});
  start_cluster(bench, racks);
  struct sim_node *tester =
      sim_node_create(bench->world, &(struct sim_node_spec){.name = "tester", .site = "A"});
  sim_node_start(tester);
  bench->env = tester->env;
  bench->admin =
      cluster_client_new(bench->env, &(struct cluster_client_options){bench->cluster->bootstrap,
                                                                      .client_id = "admin"});
  group_bench_create_topic(bench);
  administer(bench, (struct destination){TO_GROUP_COORDINATOR, .name = "g"}, &heartbeat_api,
             &(struct heartbeat_request){.group_id = "g"});
  return 0;
}

int group_bench_setup(void **state) {
  return setup(state, "");
}

int group_bench_setup_with_racks(void **state) {
  return setup(state, "a,b,c");
}

int group_bench_teardown(void **state) {
  struct group_bench *bench = *state;
  for (struct group_line *line = bench->lines; line; line = line->next)
    client_free(line->client);
  cluster_client_free(bench->admin);
  world_free(bench->world);
  arena_free(&bench->arena);
  free(bench);
  return 0;
}
