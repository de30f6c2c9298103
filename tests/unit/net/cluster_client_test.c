#include "tests/unit/test.h"

#include "broker/net/cluster_client.h"
#include "tests/unit/net/net_bench.h"

enum { LONG_MS = 60000 };

struct watcher {
  struct cluster_client *cluster;
  int success_count;
  int failure_count;
  bool frees;
};

static void on_metadata(void *context, const char *failure) {
  struct watcher *watcher = context;
  watcher->success_count += !failure;
  watcher->failure_count += !!failure;
  if (watcher->frees)
    cluster_client_free(watcher->cluster);
}

static struct cluster_client *open_cluster(struct net_bench *bench, struct watcher *watcher) {
  struct cluster_client_options options = {.bootstrap_servers = "one:9092, two:9092",
                                           .client_id = "test",
                                           .request_timeout_ms = 20000,
                                           .on_metadata = on_metadata,
                                           .context = watcher};
  *watcher = (struct watcher){.cluster = cluster_client_new(bench->env, &options)};
  return watcher->cluster;
}

static error_code error_of(const void *response) {
  return ((const struct heartbeat_response *)response)->error_code;
}

static void beat(struct net_bench *bench, struct cluster_client *cluster, struct outcome *outcome,
                 struct destination destination, const char *group, int32_t timeout_ms) {
  struct exchange exchange = outcome_exchange(outcome, bench, group, 1, timeout_ms);
  destination.error_of = error_of;
  cluster_client_send(cluster, &destination, &exchange, &outcome->call);
  assert_int_equal(outcome->count, 0);
}

static void expect_success(const struct outcome *outcome) {
  assert_int_equal(outcome->count, 1);
  assert_int_equal(outcome->error, ERR_NONE);
  assert_int_equal(outcome->response.error_code, ERR_NONE);
}

static void bootstrap_lists_are_checked(void **state) {
  struct error error;
  assert_int_equal(cluster_client_check_bootstrap("a:1, [::1]:2", &error), ERR_NONE);
  assert_int_not_equal(cluster_client_check_bootstrap(" , ", &error), ERR_NONE);
  assert_int_not_equal(cluster_client_check_bootstrap("a:1,b", &error), ERR_NONE);
  assert_non_null(strstr(error.message, "'b'"));
}

static void a_refresh_moves_on_from_a_silent_broker(void **state) {
  struct net_bench *bench = *state;
  struct watcher watcher;
  struct cluster_client *cluster = open_cluster(bench, &watcher);
  toy_silence(&bench->brokers[0]);
  cluster_client_refresh(cluster);
  net_bench_run_ms(bench, 5000);
  assert_int_equal(watcher.failure_count, 1);
  assert_null(cluster_client_metadata(cluster));
  for (int i = 0; i < 1000; i++) {
    cluster_client_refresh(cluster);
    net_bench_run_ms(bench, 1);
  }
  assert_in_range(watcher.success_count, 9, 11);
  assert_int_equal(watcher.failure_count, 1);
  assert_true(bench->brokers[2].metadata_count > 0);
  assert_int_equal(cluster_client_topic(cluster, "t")->partitions[0].partition_index, 0);
  assert_null(cluster_client_partition(cluster, "t", 2));
  cluster_client_free(cluster);
}

static void rare_refreshes_return_to_the_bootstrap_servers(void **state) {
  struct net_bench *bench = *state;
  struct watcher watcher;
  struct cluster_client *cluster = open_cluster(bench, &watcher);
  bench->listed_count = 1;
  for (int i = 0; i < 3; i++) {
    cluster_client_refresh(cluster);
    net_bench_run_ms(bench, LONG_MS);
    toy_stop(&bench->brokers[0]);
  }
  assert_int_equal(bench->brokers[1].metadata_count, 1);
  cluster_client_free(cluster);
}

static int32_t leader_after_refresh(struct net_bench *bench, struct cluster_client *cluster,
                                    int32_t leader, int32_t epoch) {
  bench->leader = leader;
  bench->leader_epoch = epoch;
  cluster_client_refresh(cluster);
  net_bench_run_ms(bench, 500);
  return cluster_client_partition(cluster, "t", 0)->leader_id;
}

static void an_older_epoch_counts_only_for_another_topic_id(void **state) {
  struct net_bench *bench = *state;
  struct watcher watcher;
  struct cluster_client *cluster = open_cluster(bench, &watcher);
  assert_int_equal(leader_after_refresh(bench, cluster, 2, 5), 2);
  assert_int_equal(leader_after_refresh(bench, cluster, 3, 4), 2);
  assert_int_equal(leader_after_refresh(bench, cluster, 1, 6), 1);
  bench->topic_id++;
  assert_int_equal(leader_after_refresh(bench, cluster, 3, 0), 3);
  cluster_client_free(cluster);
}

static void requests_follow_a_leader_or_coordinator_that_moves(void **state) {
  static const struct destination DESTINATIONS[] = {{.kind = TO_LEADER, .name = "t"},
                                                    {.kind = TO_GROUP_COORDINATOR, .name = "g"}};
  struct net_bench *bench = *state;
  struct watcher watcher;
  struct cluster_client *cluster = open_cluster(bench, &watcher);
  struct outcome outcome;
  for (int round = 0; round < 6; round++) {
    bench->leader = NO_NODE;
    beat(bench, cluster, &outcome, DESTINATIONS[round / 3], "coordinated", LONG_MS);
    net_bench_run_ms(bench, 2000);
    assert_int_equal(outcome.count, 0);
    bench->leader = 1 + round % 3;
    bench->leader_epoch++;
    net_bench_run_ms(bench, 3000);
    expect_success(&outcome);
  }
  cluster_client_free(cluster);
}

static void the_last_outcome_is_given_when_time_is_up(void **state) {
  struct net_bench *bench = *state;
  struct watcher watcher;
  struct cluster_client *cluster = open_cluster(bench, &watcher);
  struct outcome refused, leaderless, unreachable;
  toy_stop(&bench->brokers[2]);
  beat(bench, cluster, &refused, (struct destination){.kind = TO_BROKER, .number = 2},
       "coordinated", 5000);
  beat(bench, cluster, &unreachable, (struct destination){.kind = TO_BROKER, .number = 3}, "g",
       5000);
  beat(bench, cluster, &leaderless,
       (struct destination){.kind = TO_LEADER, .name = "t", .number = 1}, "g", 5000);
  net_bench_run_ms(bench, 6000);
  assert_int_equal(refused.response.error_code, ERR_NOT_COORDINATOR);
  assert_in_range(refused.time_ms, 4998, 5002);
  assert_int_equal(unreachable.error, ERR_NETWORK_EXCEPTION);
  assert_non_null(strstr(unreachable.reason, "three:9092"));
  assert_int_equal(leaderless.error, ERR_LEADER_NOT_AVAILABLE);
  cluster_client_free(cluster);
}

static void nothing_waits_behind_a_slow_request(void **state) {
  struct net_bench *bench = *state;
  struct watcher watcher;
  struct cluster_client *cluster = open_cluster(bench, &watcher);
  struct destination first = {.kind = TO_BROKER, .number = 1};
  struct outcome slow, quick;
  beat(bench, cluster, &slow, first, "hold", LONG_MS);
  net_bench_run_ms(bench, 500);
  beat(bench, cluster, &quick, first, "g", LONG_MS);
  net_bench_run_ms(bench, 100);
  expect_success(&quick);
  call_cancel(&slow.call);
  toy_release(&bench->brokers[0]);
  net_bench_run_ms(bench, LONG_MS * 2);
  assert_int_equal(slow.count, 0);
  cluster_client_free(cluster);
}

static void free_cluster(void *cluster) {
  cluster_client_free(cluster);
}

static void either_callback_may_free_the_client(void **state) {
  struct net_bench *bench = *state;
  struct destination any = {.kind = TO_ANY_BROKER};
  toy_stop(&bench->brokers[0]);
  for (int variant = 0; variant < 2; variant++) {
    struct watcher watcher;
    struct cluster_client *cluster = open_cluster(bench, &watcher);
    struct outcome held, freeing;
    beat(bench, cluster, &held, any, "hold", LONG_MS);
    beat(bench, cluster, &freeing, any, variant == 0 ? "g" : "hold", LONG_MS);
    freeing.then = free_cluster;
    freeing.context = cluster;
    watcher.frees = variant == 1;
    net_bench_run_ms(bench, 2000);
    assert_int_equal(freeing.count, variant == 0);
    assert_int_equal(held.count, 0);
    assert_false(call_is_running(&held.call));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bootstrap_lists_are_checked),
      NET_TEST(a_refresh_moves_on_from_a_silent_broker),
      NET_TEST(rare_refreshes_return_to_the_bootstrap_servers),
      NET_TEST(an_older_epoch_counts_only_for_another_topic_id),
      NET_TEST(requests_follow_a_leader_or_coordinator_that_moves),
      NET_TEST(the_last_outcome_is_given_when_time_is_up),
      NET_TEST(nothing_waits_behind_a_slow_request),
      NET_TEST(either_callback_may_free_the_client),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
