/* A right gives no more than it names. */
#include "tests/unit/test.h"

#include "broker/base/acl_types.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/messages/consumer_groups.h"
#include "broker/wire/messages/groups.h"
#include "sim/world/view.h"
#include "tests/unit/security/secured_node.h"

#define ALLOW(type, name, operation)                                                               \
  { type, name, ACL_LITERAL, "User:alice", "*", operation, ACL_ALLOW }

static error_code create(struct secured_node *node, struct client *client, const char *name) {
  struct create_topics_request_topic topic = {name, .num_partitions = 1, .replication_factor = 1};
  const struct create_topics_response *response =
      secured_node_ask(node, client, &create_topics_api, 7,
                       &(struct create_topics_request){&topic, .topics_count = 1});
  return response->topics->error_code;
}

static void cluster_action_creates_topics_only_at_the_controller(void **state) {
  struct secured_node *node = *state;
  secured_node_set_acls(node, &(struct acl)ALLOW(ACL_CLUSTER, ACL_CLUSTER_NAME, ACL_CLUSTER_ACTION),
                        1);
  assert_int_equal(create(node, node->alice[AT_BROKER], "t"), ERR_TOPIC_AUTHORIZATION_FAILED);
  assert_int_equal(create(node, node->alice[AT_CONTROLLER], "t"), ERR_NONE);
}

static void a_pattern_matches_only_what_its_member_may_describe(void **state) {
  struct secured_node *node = *state;
  assert_int_equal(create(node, node->admin, "t"), ERR_NONE);
  assert_int_equal(create(node, node->admin, "hidden"), ERR_NONE);
  struct acl acls[] = {ALLOW(ACL_GROUP, "g", ACL_READ), ALLOW(ACL_TOPIC, "t", ACL_READ)};
  secured_node_set_acls(node, acls, COUNT_OF(acls));
  secured_node_ask(node, node->admin, &find_coordinator_api, 3,
                   &(struct find_coordinator_request){.key = "g"});
  world_run_for(node->world, 10 * SECOND_US);
  struct consumer_group_heartbeat_request join = {"g", "member", .rebalance_timeout_ms = 1000,
                                                  .subscribed_topic_regex = ".*"};
  const struct consumer_group_heartbeat_response *response =
      secured_node_ask(node, node->alice[AT_BROKER], &consumer_group_heartbeat_api, 1, &join);
  assert_int_equal(response->error_code, ERR_NONE);
  assert_int_equal(response->assignment->topic_partitions_count, 1);
  assert_true(uuid_equal(response->assignment->topic_partitions->topic_id,
                         view_topic(node->cluster, "t")->id));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SECURED_TEST(cluster_action_creates_topics_only_at_the_controller),
      SECURED_TEST(a_pattern_matches_only_what_its_member_may_describe),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
