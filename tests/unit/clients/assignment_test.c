/* Which partition a key goes to, and which member a partition goes to. */
#include "broker/base/text.h"
#include "sim/clients/leader_assignor.h"
#include "sim/clients/partitioner.h"
#include "tests/unit/test.h"

static void murmur2_agrees_with_kafka(void **state) {
  (void)state;
  assert_int_equal(murmur2(bytes_of_text("21")), -973932308);
  assert_int_equal(murmur2(bytes_of_text("abc")), 479470107);
  assert_int_equal(murmur2(bytes_of_text("foobar")), -790332482);
  assert_int_equal(murmur2(bytes_of_text("a-little-bit-long-string")), -985981536);
  assert_int_equal(murmur2(bytes_of_text("a-little-bit-longer-string")), -1486304829);
}

/* It owns the first `owned_count` partitions of "x". */
static struct join_group_response_member owner_of(const char *id, const char *topics,
                                                  int32_t owned_count, struct arena *arena) {
  struct text_list list = text_split(topics, ',');
  struct consumer_protocol_subscription_topic owned = {"x", (int32_t[]){0, 1, 2, 3}, owned_count};
  struct consumer_protocol_subscription subscription = {.topics = (const char **)list.items,
                                                        .topics_count = (int32_t)list.count,
                                                        .owned_partitions = &owned,
                                                        .owned_partitions_count = 1};
  struct join_group_response_member member = {
      .member_id = id,
      .metadata = consumer_protocol_encode(&consumer_protocol_subscription_type,
                                           CONSUMER_PROTOCOL_VERSION, &subscription, arena)};
  text_list_free(&list);
  return member;
}

static struct join_group_response_member member_of(const char *id, const char *topics,
                                                   struct arena *arena) {
  return owner_of(id, topics, 0, arena);
}

static void expect_assignment(const struct sync_group_request_assignment *given,
                              const char *expected, struct arena *arena) {
  const struct consumer_protocol_assignment *assignment =
      assignment_decode(given->assignment, arena);
  assert_non_null(assignment);
  struct buffer text = {0};
  buffer_printf(&text, "%s:", given->member_id);
  for (int32_t t = 0; t < assignment->assigned_partitions_count; t++) {
    const struct consumer_protocol_assignment_topic *topic = &assignment->assigned_partitions[t];
    for (int32_t p = 0; p < topic->partitions_count; p++)
      buffer_printf(&text, " %s%d", topic->topic, topic->partitions[p]);
  }
  assert_string_equal(buffer_text(&text), expected);
  buffer_free(&text);
}

static void ranges_go_to_subscribers_in_the_order_of_their_ids(void **state) {
  (void)state;
  struct arena arena = {0};
  struct join_group_response_member members[] = {
      member_of("c", "x,y", &arena),
      member_of("a", "x", &arena),
      member_of("b", "x,y", &arena),
      {.member_id = "d", .metadata = bytes_of_text("not a subscription")}};
  struct join_group_response joined = {.members = members, .members_count = COUNT_OF(members)};
  size_t count;
  struct assignable_topic *topics = leader_wanted_topics(&joined, &arena, &count);
  assert_int_equal(count, 2);
  topics[0].partition_count = 7;
  topics[1].partition_count = 1;
  struct sync_group_request_assignment *given = leader_assign(&joined, topics, count, &arena);
  expect_assignment(&given[0], "a: x0 x1 x2", &arena);
  expect_assignment(&given[1], "b: x3 x4 y0", &arena);
  expect_assignment(&given[2], "c: x5 x6", &arena);
  expect_assignment(&given[3], "d:", &arena);
  arena_free(&arena);
}

static void a_cooperative_move_takes_two_rounds(void **state) {
  (void)state;
  struct arena arena = {0};
  struct join_group_response_member members[] = {owner_of("a", "x", 4, &arena),
                                                 member_of("b", "x", &arena)};
  struct join_group_response joined = {
      .protocol_name = COOPERATIVE_ASSIGNOR, .members = members, .members_count = 2};
  struct assignable_topic topic = {"x", 4};
  struct sync_group_request_assignment *given = leader_assign(&joined, &topic, 1, &arena);
  expect_assignment(&given[0], "a: x0 x1", &arena);
  expect_assignment(&given[1], "b:", &arena);
  members[0] = owner_of("a", "x", 2, &arena);
  given = leader_assign(&joined, &topic, 1, &arena);
  expect_assignment(&given[0], "a: x0 x1", &arena);
  expect_assignment(&given[1], "b: x2 x3", &arena);
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(murmur2_agrees_with_kafka),
      cmocka_unit_test(ranges_go_to_subscribers_in_the_order_of_their_ids),
      cmocka_unit_test(a_cooperative_move_takes_two_rounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
