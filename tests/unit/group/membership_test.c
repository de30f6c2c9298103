#include "tests/unit/group/group_bench.h"
#include "tests/unit/test.h"

enum { SESSION_S = 10, REBALANCE_S = 20, JOIN_VERSION = 9, JOIN_WITHOUT_INVITATION = 3 };

struct peer {
  struct group_line *line;
  const char *id;
  int32_t generation;
};

/* `protocols` has a letter for each, which is also its metadata. */
static struct join_group_request join_request(struct peer *peer, const char *protocols) {
  struct arena *arena = &peer->line->bench->arena;
  struct join_group_request request = {
      .group_id = "g",
      .session_timeout_ms = SESSION_S * 1000,
      .rebalance_timeout_ms = REBALANCE_S * 1000,
      .member_id = peer->id,
      .protocol_type = "consumer",
      .protocols = WIRE_NEW(arena, join_group_request_protocol, strlen(protocols))};
  for (const char *letter = protocols; *letter; letter++) {
    const char *name = arena_format(arena, "%c", *letter);
    request.protocols[request.protocols_count++] =
        (struct join_group_request_protocol){name, bytes_of_text(name)};
  }
  return request;
}

static void send_join(struct peer *peer, const char *protocols) {
  struct join_group_request request = join_request(peer, protocols);
  group_line_send(peer->line, &join_group_api, JOIN_WITHOUT_INVITATION, &request);
  world_run_for(peer->line->bench->world, 100 * MILLISECOND_US);
}

static const struct join_group_response *await_join(struct peer *peer) {
  const struct join_group_response *response = group_line_await(peer->line);
  peer->id = response->member_id;
  peer->generation = response->generation_id;
  return response;
}

static struct peer newcomer(struct group_bench *bench, const char *protocols) {
  struct peer peer = {group_line_open(bench), "", -1};
  send_join(&peer, protocols);
  return peer;
}

/* Each of `assignees` is assigned its own id. */
static void send_sync(struct peer *peer, const struct peer *assignees, int32_t count) {
  struct sync_group_request_assignment assignments[3];
  for (int32_t i = 0; i < count; i++)
    assignments[i] =
        (struct sync_group_request_assignment){assignees[i].id, bytes_of_text(assignees[i].id)};
  struct sync_group_request request = {"g", peer->generation, peer->id, .assignments = assignments,
                                       count};
  group_line_send(peer->line, &sync_group_api, 4, &request);
}

static void expect_own_assignment(struct peer *peer) {
  const struct sync_group_response *response = group_line_await(peer->line);
  assert_int_equal(response->error_code, ERR_NONE);
  assert_true(bytes_equal(response->assignment, bytes_of_text(peer->id)));
}

static error_code heartbeat(struct peer *peer) {
  struct heartbeat_request request = {"g", peer->generation, peer->id, NULL};
  const struct heartbeat_response *response =
      group_line_ask(peer->line, &heartbeat_api, 4, &request);
  return response->error_code;
}

static const struct describe_groups_response_group *describe(struct group_bench *bench,
                                                             const char *id, int16_t version) {
  const struct describe_groups_response *response =
      group_line_ask(group_line_open(bench), &describe_groups_api, version,
                     &(struct describe_groups_request){&id, 1, false});
  return response->groups;
}

/* The first is the leader. */
static void form_group(struct group_bench *bench, struct peer *peers, int32_t count) {
  for (int32_t i = 0; i < count; i++)
    peers[i] = newcomer(bench, "r");
  for (int32_t i = 0; i < count; i++)
    assert_int_equal(await_join(&peers[i])->error_code, ERR_NONE);
  for (int32_t i = count - 1; i >= 0; i--)
    send_sync(&peers[i], peers, i == 0 ? count : 0);
  for (int32_t i = 0; i < count; i++)
    expect_own_assignment(&peers[i]);
}

static void members_that_arrive_in_the_initial_delay_vote_in_one_generation(void **state) {
  struct peer first = newcomer(*state, "xab");
  group_bench_sleep(*state, 2);
  struct peer second = newcomer(*state, "ba");
  group_bench_sleep(*state, 2);
  struct peer third = newcomer(*state, "xba");
  const struct join_group_response *led = await_join(&first);
  assert_int_equal(led->generation_id, 1);
  assert_string_equal(led->protocol_name, "b");
  assert_string_equal(led->leader, first.id);
  assert_int_equal(led->members_count, 3);
  assert_true(bytes_equal(led->members[2].metadata, bytes_of_text("b")));
  assert_int_equal(await_join(&second)->members_count, 0);
  assert_int_equal(await_join(&third)->generation_id, 1);
}

static error_code error_of_join(struct peer *peer, struct join_group_request request) {
  group_line_send(peer->line, &join_group_api, JOIN_VERSION, &request);
  return await_join(peer)->error_code;
}

static void a_recent_client_must_come_back_with_its_id(void **state) {
  struct peer peer = {group_line_open(*state), "", -1};
  assert_int_equal(error_of_join(&peer, join_request(&peer, "r")), ERR_MEMBER_ID_REQUIRED);
  assert_true(text_starts_with(peer.id, "tester-"));
  group_bench_sleep(*state, SESSION_S + 1);
  assert_int_equal(error_of_join(&peer, join_request(&peer, "r")), ERR_UNKNOWN_MEMBER_ID);
  peer.id = "";
  assert_int_equal(error_of_join(&peer, join_request(&peer, "r")), ERR_MEMBER_ID_REQUIRED);
  assert_int_equal(error_of_join(&peer, join_request(&peer, "r")), ERR_NONE);
}

static void bad_joins_are_refused(void **state) {
  struct peer peers[2];
  form_group(*state, peers, 2);
  struct peer late = {group_line_open(*state), "", -1};
  assert_int_equal(error_of_join(&late, join_request(&late, "q")), ERR_INCONSISTENT_GROUP_PROTOCOL);
  struct join_group_request request = join_request(&late, "r");
  request.protocol_type = "connect";
  assert_int_equal(error_of_join(&late, request), ERR_INCONSISTENT_GROUP_PROTOCOL);
  request.session_timeout_ms = 1;
  assert_int_equal(error_of_join(&late, request), ERR_INVALID_SESSION_TIMEOUT);
  request.group_id = "";
  assert_int_equal(error_of_join(&late, request), ERR_INVALID_GROUP_ID);
  assert_int_equal(heartbeat(&peers[0]), ERR_NONE);
  newcomer(*state, "r");
  assert_int_equal(error_of_join(&late, join_request(&late, "r")), ERR_GROUP_MAX_SIZE_REACHED);
}

static const struct join_group_response *join_statically(struct peer *peer, int16_t version) {
  struct join_group_request request = join_request(peer, "r");
  request.group_instance_id = "host";
  group_line_send(peer->line, &join_group_api, version, &request);
  return await_join(peer);
}

static void a_static_leader_is_replaced_without_a_rebalance(void **state) {
  struct peer first = {group_line_open(*state), "", -1};
  assert_false(join_statically(&first, JOIN_VERSION)->skip_assignment);
  send_sync(&first, &first, 1);
  expect_own_assignment(&first);

  struct peer second = {group_line_open(*state), "", -1};
  const struct join_group_response *joined = join_statically(&second, JOIN_VERSION);
  assert_true(joined->skip_assignment);
  assert_string_equal(joined->leader, second.id);
  assert_int_equal(second.generation, first.generation);
  send_sync(&second, NULL, 0);
  const struct sync_group_response *synced = group_line_await(second.line);
  assert_true(bytes_equal(synced->assignment, bytes_of_text(first.id)));
  assert_int_equal(join_statically(&first, JOIN_VERSION)->error_code, ERR_FENCED_INSTANCE_ID);

  /* One that cannot be told to skip the assignment is told that its predecessor leads. */
  struct peer third = {group_line_open(*state), "", -1};
  assert_string_equal(join_statically(&third, JOIN_VERSION - 1)->leader, second.id);
  assert_int_equal(heartbeat(&third), ERR_NONE);
}

static void a_silent_member_expires_and_is_fenced(void **state) {
  struct peer peers[2];
  form_group(*state, peers, 2);
  group_bench_sleep(*state, SESSION_S - 1);
  assert_int_equal(heartbeat(&peers[1]), ERR_NONE);
  group_bench_sleep(*state, 2);
  assert_int_equal(heartbeat(&peers[1]), ERR_REBALANCE_IN_PROGRESS);
  assert_int_equal(group_line_commit(peers[0].line, peers[0].id, 1, 5), ERR_UNKNOWN_MEMBER_ID);
  assert_int_equal(group_line_commit(peers[1].line, peers[1].id, 1, 5), ERR_NONE);
  send_join(&peers[1], "r");
  assert_string_equal(await_join(&peers[1])->leader, peers[1].id);
  assert_int_equal(group_line_commit(peers[1].line, peers[1].id, 1, 6), ERR_ILLEGAL_GENERATION);
  assert_int_equal(group_line_commit(peers[1].line, peers[1].id, 2, 6), ERR_REBALANCE_IN_PROGRESS);
}

static void outlast_rebalance_timeout(struct group_bench *bench, struct peer *peer) {
  for (int second = 0; second <= REBALANCE_S; second++) {
    heartbeat(peer);
    group_bench_sleep(bench, 1);
  }
}

static void a_member_that_beats_but_does_not_join_or_sync_is_removed(void **state) {
  struct peer stubborn;
  form_group(*state, &stubborn, 1);
  struct peer eager = newcomer(*state, "r");
  outlast_rebalance_timeout(*state, &stubborn);
  assert_int_equal(heartbeat(&stubborn), ERR_UNKNOWN_MEMBER_ID);
  assert_int_equal(await_join(&eager)->members_count, 1);
  outlast_rebalance_timeout(*state, &eager);
  assert_string_equal(describe(*state, "g", 5)->group_state, "Empty");
}

static void a_follower_that_repeats_its_join_starts_no_rebalance(void **state) {
  struct peer peers[2];
  form_group(*state, peers, 2);
  send_join(&peers[1], "r");
  assert_int_equal(await_join(&peers[1])->generation_id, 1);
  assert_int_equal(heartbeat(&peers[0]), ERR_NONE);
  send_join(&peers[0], "r");
  assert_int_equal(heartbeat(&peers[1]), ERR_REBALANCE_IN_PROGRESS);
}

static void an_outsider_commits_only_once_all_have_left(void **state) {
  struct peer peers[2];
  form_group(*state, peers, 2);
  struct group_line *line = group_line_open(*state);
  assert_int_equal(group_line_commit(line, "", -1, 5), ERR_UNKNOWN_MEMBER_ID);
  struct leave_group_request_member leaving[] = {{.member_id = peers[0].id}, {.member_id = "who"}};
  const struct leave_group_response *response = group_line_ask(
      line, &leave_group_api, 5, &(struct leave_group_request){"g", NULL, leaving, 2});
  assert_int_equal(response->members[0].error_code, ERR_NONE);
  assert_int_equal(response->members[1].error_code, ERR_UNKNOWN_MEMBER_ID);
  assert_int_equal(group_line_commit(line, "", -1, 5), ERR_UNKNOWN_MEMBER_ID);
  response = group_line_ask(line, &leave_group_api, 2,
                            &(struct leave_group_request){"g", .member_id = peers[1].id});
  assert_int_equal(response->error_code, ERR_NONE);
  assert_int_equal(group_line_commit(line, "", -1, 5), ERR_NONE);
}

static void a_group_goes_on_under_another_coordinator(void **state) {
  struct peer peers[2];
  form_group(*state, peers, 2);
  sim_node_crash(group_bench_coordinator(*state));
  group_bench_sleep(*state, 12);
  peers[1].line = group_line_open(*state);
  assert_int_equal(heartbeat(&peers[1]), ERR_NONE);
  send_sync(&peers[1], NULL, 0);
  expect_own_assignment(&peers[1]);
  const struct describe_groups_response_group *group = describe(*state, "g", 6);
  assert_string_equal(group->group_state, "Stable");
  assert_string_equal(group->protocol_data, "r");
  assert_int_equal(group->members_count, 2);
  assert_string_equal(group->members[0].client_id, "tester");
  outlast_rebalance_timeout(*state, &peers[1]);
  assert_int_equal(describe(*state, "g", 6)->members_count, 1);
}

static void a_group_that_emptied_without_enough_replicas_stays_empty(void **state) {
  struct group_bench *bench = *state;
  struct peer peer;
  form_group(bench, &peer, 1);
  struct sim_node *coordinator = group_bench_coordinator(bench);
  struct sim_nodes brokers = bench->cluster->brokers;
  for (size_t i = 0; i < brokers.count; i++)
    if (brokers.items[i] != coordinator)
      sim_node_crash(brokers.items[i]);
  for (int beat = 0; beat < 3; beat++) {
    group_bench_sleep(bench, SESSION_S / 2);
    assert_int_equal(heartbeat(&peer), ERR_NONE);
  }
  group_bench_sleep(bench, SESSION_S + 1);
  assert_int_equal(group_line_commit(peer.line, "", -1, 5), ERR_COORDINATOR_NOT_AVAILABLE);
  for (size_t i = 0; i < brokers.count; i++)
    sim_node_start(brokers.items[i]);
  group_bench_sleep(bench, 20);
  sim_node_crash(coordinator);
  group_bench_sleep(bench, 12);
  assert_string_equal(describe(bench, "g", 6)->group_state, "Empty");
}

static int32_t count_listed(struct group_line *line, const char *state) {
  const struct list_groups_response *response = group_line_ask(
      line, &list_groups_api, 5,
      &(struct list_groups_request){.states_filter = &state, .states_filter_count = state != NULL});
  assert_int_equal(response->error_code, ERR_NONE);
  return response->groups_count;
}

static void groups_are_listed_described_and_found(void **state) {
  struct peer peer;
  form_group(*state, &peer, 1);
  assert_int_equal(count_listed(peer.line, NULL), 1);
  assert_int_equal(count_listed(peer.line, "STABLE"), 1);
  assert_int_equal(count_listed(peer.line, "Empty"), 0);
  assert_string_equal(describe(*state, "unknown", 5)->group_state, "Dead");
  assert_int_equal(describe(*state, "unknown", 6)->error_code, ERR_GROUP_ID_NOT_FOUND);

  const char *keys[] = {"g", "h"};
  struct find_coordinator_request request = {.coordinator_keys = keys, 2};
  const struct find_coordinator_response *found =
      group_line_ask(peer.line, &find_coordinator_api, 6, &request);
  assert_string_equal(found->coordinators[1].key, "h");
  assert_int_equal(found->coordinators[1].node_id, group_bench_coordinator(*state)->id);
  request.key_type = 1;
  found = group_line_ask(peer.line, &find_coordinator_api, 6, &request);
  assert_int_equal(found->coordinators[0].error_code, ERR_COORDINATOR_NOT_AVAILABLE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      BENCH_TEST(members_that_arrive_in_the_initial_delay_vote_in_one_generation),
      BENCH_TEST(a_recent_client_must_come_back_with_its_id),
      BENCH_TEST(bad_joins_are_refused),
      BENCH_TEST(a_static_leader_is_replaced_without_a_rebalance),
      BENCH_TEST(a_silent_member_expires_and_is_fenced),
      BENCH_TEST(a_member_that_beats_but_does_not_join_or_sync_is_removed),
      BENCH_TEST(a_follower_that_repeats_its_join_starts_no_rebalance),
      BENCH_TEST(an_outsider_commits_only_once_all_have_left),
      BENCH_TEST(a_group_goes_on_under_another_coordinator),
      BENCH_TEST(a_group_that_emptied_without_enough_replicas_stays_empty),
      BENCH_TEST(groups_are_listed_described_and_found),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
