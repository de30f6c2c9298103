"""The Java client. Its transactions use the flow of KIP-890."""

from clients import workloads
from clients.base import ClientTest
from clients.workloads import GROUP, TOPIC
from harness import wait_for

FENCED_INSTANCE_ID, UNRELEASED_INSTANCE_ID = 82, 111


class JavaTest(workloads.Classic, workloads.ConsumerGroups, ClientTest):
    library = "java"
    uses_kip_890 = True

    def join_twice_as_one_instance(self, protocol):
        self.create_topic(TOPIC, self.PARTITIONS)
        self.join("old", protocol, instance="only")
        self.await_shares("old")
        self.join("new", protocol, instance="only")

    def test_a_classic_group_fences_the_older_of_two_equal_instances(self):
        self.join_twice_as_one_instance("cooperative")
        self.assertEqual(self.await_failure("old"), FENCED_INSTANCE_ID)
        self.await_shares("new")
        self.deliver("taken-over", "new")

    def test_a_consumer_group_refuses_the_newer_of_two_equal_instances(self):
        self.join_twice_as_one_instance("consumer")
        self.assertEqual(self.await_failure("new"), UNRELEASED_INSTANCE_ID)
        self.deliver("undisturbed", "old")

    def test_the_broker_matches_a_pattern_against_topics_that_come_later(self):
        self.create_topic("pre-orders")
        self.client.join(name="reader", group=GROUP, protocol="consumer", pattern="ord.*")
        wait_for("the member", lambda: self.describe_group(GROUP).members)
        self.create_topic(TOPIC, self.PARTITIONS)
        self.await_shares("reader")
        self.deliver("matched", "reader")
