/* Three real brokers in a simulated world, with the topic "t" of two partitions, and hand-made
 * requests to the coordinator of any group: __consumer_offsets has one partition. */
#pragma once

#include "broker/net/cluster_client.h"
#include "broker/wire/messages/groups.h"
#include "sim/world/cluster.h"

/* One connection to one broker, with one request at a time. */
struct group_line {
  struct group_bench *bench;
  struct client *client;
  const struct wire_api *api;
  struct call call;
  const void *response; /* NULL until it has come; lasts as long as the bench */
  struct group_line *next;
};

struct group_bench {
  struct world *world;
  struct sim_cluster *cluster;
  struct env *env;
  struct cluster_client *admin;
  struct group_line *lines;
  struct arena arena;
};

/* For cmocka. The state is a bench whose coordinator serves. */
int group_bench_setup(void **state);
/* Brokers 1 to 3 are in the racks "a", "b" and "c", and consumers may read from followers. */
int group_bench_setup_with_racks(void **state);
int group_bench_teardown(void **state);

#define BENCH_TEST(test)                                                                           \
  cmocka_unit_test_setup_teardown(test, group_bench_setup, group_bench_teardown)

void group_bench_sleep(struct group_bench *bench, int seconds);
void group_bench_create_topic(struct group_bench *bench);
void group_bench_delete_topic(struct group_bench *bench);
struct sim_node *group_bench_coordinator(const struct group_bench *bench);

/* To the present coordinator. */
struct group_line *group_line_open(struct group_bench *bench);
struct group_line *group_line_to(struct group_bench *bench, const struct sim_node *broker);

void group_line_send(struct group_line *line, const struct wire_api *api, int16_t version,
                     const void *request);

/* Both run the world until the response comes, and fail the test if none does. */
const void *group_line_await(struct group_line *line);
const void *group_line_ask(struct group_line *line, const struct wire_api *api, int16_t version,
                           const void *request);

/* For partition 0 of "t" and the group "g", with the leader epoch 0 and the metadata "note". */
void group_line_send_commit(struct group_line *line, int16_t version, const char *member_id,
                            int32_t generation, int64_t offset);
error_code group_line_await_commit(struct group_line *line);
error_code group_line_commit(struct group_line *line, const char *member_id, int32_t generation,
                             int64_t offset);
