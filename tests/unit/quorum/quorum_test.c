#include <inttypes.h>
#include <stdio.h>

#include "sim/world/network.h"
#include "tests/unit/controller/metadata_cluster.h"
#include "tests/unit/test.h"

#define TINY_SNAPSHOTS "metadata.log.max.record.bytes.between.snapshots=600\n"

enum { MAX_WRITES = 120, ROUNDS = 40 };

static void create_topics(struct metadata_cluster *cluster, const char *prefix, int count) {
  for (int i = 0; i < count; i++) {
    const char *name = arena_format(&cluster->arena, "%s-%d", prefix, i);
    struct create_topics_request_topic topic = {name, 2, .replication_factor = 1};
    assert_int_equal(metadata_cluster_create(cluster, topic)->error_code, ERR_NONE);
  }
}

static struct network_block *isolate(struct sim_node *node, bool one_way) {
  return network_block(
      node->world,
      &(struct block_spec){.from = {&node, 1}, .to_all_others = true, .one_way = one_way});
}

static void finish(struct metadata_cluster *cluster) {
  bool settled = metadata_cluster_settle(cluster, 40 * SECOND_US);
  assert_string_equal(cluster->problem, "");
  assert_true(settled);
  metadata_cluster_free(cluster);
}

static void one_voter_is_a_quorum_and_recovers_at_once(void **state) {
  struct metadata_cluster *cluster =
      metadata_cluster_start((struct metadata_cluster_spec){1, 1, .config = TINY_SNAPSHOTS});
  struct sim_node *node = sim_cluster_node(cluster->cluster, 1);
  create_topics(cluster, "t", 20);
  sim_node_cut_power(node);
  sim_node_start(node);
  assert_true(metadata_cluster_settle(cluster, SECOND_US));
  assert_int_equal(HASH_COUNT(metadata_node_image(node)->topics), 20);
  assert_int_equal(cluster->event_counts[EVENT_SNAPSHOT_LOADED], 1);
  finish(cluster);
}

static void a_commit_reaches_every_node_without_waiting_out_a_poll(void **state) {
  struct metadata_cluster *cluster =
      metadata_cluster_start((struct metadata_cluster_spec){.seed = 2, .brokers = 5});
  for (int i = 0; i < 5; i++) {
    create_topics(cluster, arena_format(&cluster->arena, "t%d", i), 1);
    assert_true(metadata_cluster_settle(cluster, 100 * MILLISECOND_US));
  }
  finish(cluster);
}

static void lagging_nodes_catch_up_by_snapshot(void **state) {
  struct metadata_cluster *cluster =
      metadata_cluster_start((struct metadata_cluster_spec){3, 2, 3, .config = TINY_SNAPSHOTS});
  struct sim_node *observer = sim_cluster_node(cluster->cluster, 2);
  struct sim_node *const *voters = cluster->cluster->controllers.items;
  struct sim_node *voter = voters[voters[0] == metadata_cluster_leader(cluster)];
  sim_node_cut_power(observer);
  sim_node_crash(voter);
  create_topics(cluster, "t", 30);
  sim_node_start(observer);
  sim_node_start(voter);
  assert_true(metadata_cluster_settle(cluster, 20 * SECOND_US));
  assert_true(metadata_cluster_probe_hits(cluster, "quorum-snapshot-installed") >= 2);
  assert_int_equal(HASH_COUNT(metadata_node_image(voter)->topics), 30);
  finish(cluster);
}

static void an_isolated_leader_resigns_and_is_replaced(void **state) {
  struct metadata_cluster *cluster =
      metadata_cluster_start((struct metadata_cluster_spec){.seed = 4, 1, 3});
  struct sim_node *old = metadata_cluster_leader(cluster);
  struct network_block *block = isolate(old, false);
  create_topics(cluster, "t", 1);
  world_run_for(cluster->world, 3 * SECOND_US);
  assert_ptr_not_equal(metadata_cluster_leader(cluster), old);
  assert_int_equal(metadata_cluster_probe_hits(cluster, "quorum-leader-resigned"), 1);
  network_unblock(cluster->world, block);
  finish(cluster);
}

static void a_returning_voter_does_not_depose_the_leader(void **state) {
  struct metadata_cluster *cluster =
      metadata_cluster_start((struct metadata_cluster_spec){.seed = 5, 1, 3});
  struct sim_node *const *voters = cluster->cluster->controllers.items;
  uint64_t activations = cluster->event_counts[EVENT_CONTROLLER_ACTIVE];
  struct network_block *block =
      isolate(voters[voters[0] == metadata_cluster_leader(cluster)], false);
  world_run_for(cluster->world, 30 * SECOND_US);
  network_unblock(cluster->world, block);
  world_run_for(cluster->world, 10 * SECOND_US);
  assert_int_equal(cluster->event_counts[EVENT_CONTROLLER_ACTIVE], activations);
  finish(cluster);
}

static void a_folder_of_another_cluster_is_fatal(void **state) {
  struct metadata_cluster *cluster =
      metadata_cluster_start((struct metadata_cluster_spec){.seed = 6, .brokers = 4});
  struct sim_node *node = sim_cluster_node(cluster->cluster, 4);
  world_run_for(cluster->world, SECOND_US);
  sim_node_shut_down(node);
  struct buffer *meta = &disk_find(node, SIM_DATA_DIRECTORY "/meta.properties")->contents;
  meta->data[meta->size - 3] = '=';
  sim_node_start(node);
  world_run_for(cluster->world, 5 * SECOND_US);
  assert_non_null(strstr(cluster->problem, "belongs to cluster"));
  assert_int_equal(cluster->event_counts[EVENT_FATAL], 1);
  metadata_cluster_free(cluster);
}

/* ---- Seeded faults, while topics are created ---- */

struct write {
  struct client *client;
  char name[16];
  bool is_acknowledged;
};

struct chaos {
  struct metadata_cluster *cluster;
  uint64_t seed;
  struct write writes[MAX_WRITES];
  size_t write_count;
  struct network_block *block;
};

static void on_written(void *context, const struct reply *reply) {
  struct write *write = context;
  const struct create_topics_response *response = reply->response;
  write->is_acknowledged = response && response->topics[0].error_code == ERR_NONE;
}

static void write_to(struct chaos *chaos, const struct sim_node *node) {
  struct write *write = &chaos->writes[chaos->write_count++];
  struct address address;
  snprintf(write->name, sizeof write->name, "t%zu", chaos->write_count);
  address_set(&address, node->host, SIM_CONTROLLER_PORT);
  write->client = client_new(chaos->cluster->client->env, &address, "test");
  struct create_topics_request_topic topic = {write->name, 1, .replication_factor = 1};
  struct create_topics_request request = {.topics = &topic, .topics_count = 1};
  client_send(write->client,
              &(struct exchange){&create_topics_api, &request, 20000, .on_reply = on_written,
                                 .context = write},
              NULL);
}

static void heal(struct chaos *chaos, bool everything) {
  struct sim_nodes nodes = chaos->cluster->cluster->nodes;
  for (size_t i = 0; i < nodes.count; i++)
    if (everything || test_between(&chaos->seed, 0, 3) > 0)
      sim_node_start(nodes.items[i]);
  if (chaos->block && (everything || test_between(&chaos->seed, 0, 1))) {
    network_unblock(chaos->cluster->world, chaos->block);
    chaos->block = NULL;
  }
}

static void strike(struct chaos *chaos, struct sim_node *victim) {
  struct sim_nodes nodes = chaos->cluster->cluster->nodes;
  int64_t choice = test_between(&chaos->seed, 0, 9);
  if (choice < 2)
    sim_node_crash(victim);
  else if (choice < 5)
    sim_node_cut_power(victim);
  else if (choice == 5)
    sim_node_shut_down(victim);
  else if (choice == 6)
    for (size_t i = 0; i < nodes.count; i++)
      sim_node_cut_power(nodes.items[i]);
  else if (!chaos->block)
    chaos->block = isolate(victim, choice == 7);
}

/* Faults come within milliseconds of a write, while it is on its way to the disks. */
static void play_round(struct chaos *chaos) {
  struct world *world = chaos->cluster->world;
  struct sim_nodes nodes = chaos->cluster->cluster->nodes;
  struct sim_node *leader = metadata_cluster_leader(chaos->cluster);
  for (int i = 0; leader && i < MAX_WRITES / ROUNDS; i++) {
    write_to(chaos, leader);
    world_run_for(world, test_between(&chaos->seed, 0, 10 * MILLISECOND_US));
  }
  struct sim_node *any = nodes.items[test_between(&chaos->seed, 0, (int64_t)nodes.count - 1)];
  strike(chaos, leader && test_between(&chaos->seed, 0, 1) ? leader : any);
  world_run_for(world, test_between(&chaos->seed, 0, 4 * SECOND_US));
  heal(chaos, false);
  world_run_for(world, test_between(&chaos->seed, 0, 3 * SECOND_US));
}

struct tally {
  uint64_t acknowledged, installed, truncated, inherited;
  char problem[500];
};

static const char *judge(struct chaos *chaos, struct tally *tally) {
  struct metadata_cluster *cluster = chaos->cluster;
  bool settled = metadata_cluster_settle(cluster, 40 * SECOND_US);
  if (*cluster->problem || !settled)
    return *cluster->problem ? cluster->problem : "the cluster did not settle";
  const struct image *image = metadata_node_image(metadata_cluster_leader(cluster));
  for (size_t i = 0; i < chaos->write_count; i++) {
    tally->acknowledged += chaos->writes[i].is_acknowledged;
    if (chaos->writes[i].is_acknowledged && !image_topic(image, chaos->writes[i].name))
      return "an acknowledged topic is gone";
  }
  tally->installed += metadata_cluster_probe_hits(cluster, "quorum-snapshot-installed");
  tally->truncated += metadata_cluster_probe_hits(cluster, "quorum-log-truncated");
  tally->inherited += metadata_cluster_probe_hits(cluster, "controller-commits-inherited-record");
  return NULL;
}

/* Stops at the first problem. */
static struct tally run_chaos(uint64_t seed_count, const char *planted_bug) {
  struct tally tally = {0};
  for (uint64_t seed = 1; seed <= seed_count && !*tally.problem; seed++) {
    struct chaos chaos = {.seed = seed};
    chaos.cluster = metadata_cluster_start((struct metadata_cluster_spec){
        seed, seed % 3 ? 4 : 1, seed % 3 ? 0 : 5, seed % 4 ? TINY_SNAPSHOTS : NULL, planted_bug});
    for (int round = 0; round < ROUNDS; round++)
      play_round(&chaos);
    heal(&chaos, true);
    const char *problem = judge(&chaos, &tally);
    if (problem)
      snprintf(tally.problem, sizeof tally.problem, "seed %" PRIu64 ": %s", seed, problem);
    for (size_t i = 0; i < chaos.write_count; i++)
      client_free(chaos.writes[i].client);
    metadata_cluster_free(chaos.cluster);
  }
  return tally;
}

static void commits_survive_crashes_power_losses_and_partitions(void **state) {
  const char *seeds = getenv("QUORUM_TEST_SEEDS");
  struct tally tally = run_chaos(seeds ? strtoull(seeds, NULL, 10) : 6, NULL);
  assert_string_equal(tally.problem, "");
  assert_true(tally.acknowledged > 50);
  assert_true(tally.installed > 0 && tally.truncated > 0 && tally.inherited > 0);
}

static void acknowledging_before_the_flush_loses_commits(void **state) {
  assert_string_not_equal(run_chaos(50, "raft-ack-before-flush").problem, "");
}

/* ---- Figure 8 of the Raft paper ---- */

static bool has_leader(void *cluster) {
  return metadata_cluster_leader(cluster) != NULL;
}

static bool has_a_topic(void *node) {
  return metadata_node_image(node)->topics != NULL;
}

static struct sim_node *await_leader(struct metadata_cluster *cluster) {
  assert_true(world_await(cluster->world, has_leader, cluster, 30 * SECOND_US));
  return metadata_cluster_leader(cluster);
}

/* What it writes in the next moment stays on its disk, and reaches no other member. */
static struct network_block *silence(struct sim_node *node) {
  struct network_block *block =
      network_block(node->world, &(struct block_spec){{&node, 1}, .to = node->cluster->nodes});
  world_run_for(node->world, 200 * MILLISECOND_US);
  sim_node_cut_power(node);
  return block;
}

static void revive(struct sim_node *node, struct network_block *block) {
  network_unblock(node->world, block);
  sim_node_start(node);
}

/* Returns whether a topic that the first leader applied in its second epoch is there at the end. */
static bool old_record_survives(uint64_t seed, const char *planted_bug) {
  struct chaos chaos = {0};
  struct metadata_cluster *cluster = chaos.cluster =
      metadata_cluster_start((struct metadata_cluster_spec){seed, 1, 3, NULL, planted_bug});
  struct sim_node *first = metadata_cluster_leader(cluster);
  write_to(&chaos, first);
  struct network_block *first_block = silence(first);
  struct sim_node *second = await_leader(cluster);
  struct network_block *second_block = silence(second);
  revive(first, first_block);
  assert_ptr_equal(await_leader(cluster), first);
  assert_true(world_await(cluster->world, has_a_topic, first, 10 * SECOND_US));
  silence(first);
  revive(second, second_block);
  bool survives = world_await(cluster->world, has_a_topic, await_leader(cluster), 5 * SECOND_US);
  client_free(chaos.writes[0].client);
  metadata_cluster_free(cluster);
  return survives;
}

static void a_record_of_an_earlier_epoch_commits_only_under_one_of_this(void **state) {
  int losses = 0;
  for (uint64_t seed = 1; seed <= 20; seed++) {
    assert_true(old_record_survives(seed, NULL));
    losses += !old_record_survives(seed, "raft-commit-at-epoch-start");
  }
  assert_true(losses > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_voter_is_a_quorum_and_recovers_at_once),
      cmocka_unit_test(a_commit_reaches_every_node_without_waiting_out_a_poll),
      cmocka_unit_test(lagging_nodes_catch_up_by_snapshot),
      cmocka_unit_test(an_isolated_leader_resigns_and_is_replaced),
      cmocka_unit_test(a_returning_voter_does_not_depose_the_leader),
      cmocka_unit_test(a_folder_of_another_cluster_is_fatal),
      cmocka_unit_test(commits_survive_crashes_power_losses_and_partitions),
      cmocka_unit_test(acknowledging_before_the_flush_loses_commits),
      cmocka_unit_test(a_record_of_an_earlier_epoch_commits_only_under_one_of_this),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
