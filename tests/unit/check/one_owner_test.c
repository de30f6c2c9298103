/* one-owner, on the events of two consumers. */
#include "tests/unit/check/rig.h"

static struct sim_node *consumer_named(struct rig *rig, const char *name) {
  struct sim_node *node =
      sim_node_create(rig->world, &(struct sim_node_spec){.name = name, .site = "A"});
  sim_node_start(node);
  return node;
}

static void tell(struct sim_node *consumer, enum event_type type, int32_t epoch) {
  env_emit(consumer->env, &(struct event){.type = type,
                                          .group = "billing",
                                          .topic = "orders",
                                          .topic_id = &(struct uuid){{0}},
                                          .epoch = epoch,
                                          .from = "A",
                                          .to = consumer->name});
}

static void fence(struct rig *rig, const char *member_id, int32_t epoch) {
  struct event event = {
      .type = EVENT_GROUP_MEMBER_FENCED, .group = "billing", .epoch = epoch, .from = member_id};
  rig_emit(&rig->a, 1, event);
}

static void two_owners_fire(void **state) {
  tell(consumer_named(*state, "x"), EVENT_CONSUMER_ASSIGNED, 1);
  tell(consumer_named(*state, "y"), EVENT_CONSUMER_ASSIGNED, 2);
  rig_expect_violation(*state, "one-owner", "y took it in epoch 2 while x");
}

static void a_release_a_crash_or_a_fence_frees_the_partition(void **state) {
  struct sim_node *x = consumer_named(*state, "x");
  struct sim_node *y = consumer_named(*state, "y");
  tell(x, EVENT_CONSUMER_ASSIGNED, 1);
  tell(x, EVENT_CONSUMER_RELEASED, 1);
  tell(y, EVENT_CONSUMER_ASSIGNED, 2);
  sim_node_crash(y);
  tell(x, EVENT_CONSUMER_ASSIGNED, 3);
  fence(*state, "x", 3);
  tell(consumer_named(*state, "z"), EVENT_CONSUMER_ASSIGNED, 4);
  rig_expect_clean(*state);
}

static void a_fence_does_not_excuse_later_epochs(void **state) {
  fence(*state, "x", 1);
  tell(consumer_named(*state, "x"), EVENT_CONSUMER_ASSIGNED, 2);
  tell(consumer_named(*state, "y"), EVENT_CONSUMER_ASSIGNED, 3);
  rig_expect_violation(*state, "one-owner", "still had it from epoch 2");
}

static void take_twice(struct rig *rig, const char *group_state, bool is_recreated) {
  rig_emit(&rig->a, 1,
           (struct event){.type = EVENT_GROUP_STATE, .group = "billing", .to = group_state});
  tell(consumer_named(rig, "x"), EVENT_CONSUMER_ASSIGNED, 1);
  if (is_recreated)
    rig_recreate_topic(&rig->a);
  tell(consumer_named(rig, "y"), EVENT_CONSUMER_ASSIGNED, 2);
}

static void classic_members_of_a_modern_group_may_hold_namesakes(void **state) {
  take_twice(*state, "Reconciling", true);
  rig_expect_clean(*state);
}

static void they_may_not_share_a_topic_that_has_none(void **state) {
  take_twice(*state, "Reconciling", false);
  rig_expect_violation(*state, "one-owner", "y took it");
}

static void in_a_classic_group_a_name_has_one_owner(void **state) {
  take_twice(*state, "Stable", true);
  rig_expect_violation(*state, "one-owner", "y took it");
}

/* The coordinator knows the new topic by epoch 2. */
static void take_namesakes_in(struct rig *rig, int32_t first_epoch, int32_t second_epoch) {
  rig_recreate_topic(&rig->a);
  rig_publish_topic(&rig->a);
  rig_emit(&rig->a, 1,
           (struct event){EVENT_GROUP_STATE, .group = "billing", .epoch = 2, .to = "Reconciling"});
  tell(consumer_named(rig, "x"), EVENT_CONSUMER_ASSIGNED, first_epoch);
  tell(consumer_named(rig, "y"), EVENT_CONSUMER_ASSIGNED, second_epoch);
}

static void an_assignment_of_the_deleted_topic_may_arrive_late(void **state) {
  take_namesakes_in(*state, 3, 1);
  rig_expect_clean(*state);
}

static void two_assignments_of_the_new_topic_fire(void **state) {
  take_namesakes_in(*state, 3, 4);
  rig_expect_violation(*state, "one-owner", "y took it");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(two_owners_fire),
      RIG_TEST(classic_members_of_a_modern_group_may_hold_namesakes),
      RIG_TEST(they_may_not_share_a_topic_that_has_none),
      RIG_TEST(in_a_classic_group_a_name_has_one_owner),
      RIG_TEST(a_release_a_crash_or_a_fence_frees_the_partition),
      RIG_TEST(a_fence_does_not_excuse_later_epochs),
      RIG_TEST(an_assignment_of_the_deleted_topic_may_arrive_late),
      RIG_TEST(two_assignments_of_the_new_topic_fire),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
