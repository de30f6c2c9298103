"""Consumers read from the follower in their rack (KIP-392)."""

import json

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from clients.base import QUIET, ClientTest
from harness import PATIENCE_SECONDS, run, wait_for
from jvm import TOOLS, java

TOPIC = "orders"
LEADER, NEAR = 1, 2


def source_of(statistics):
    """The broker that librdkafka fetches from, once it knows the topic."""
    topic = json.loads(statistics)["topics"].get(TOPIC)
    return topic and topic["partitions"].get("0", {}).get("broker")


class RackTest(ClientTest):
    def broker(self, name, settings=None, **options):
        return super().broker(name, {
            **settings, "broker.rack": f"rack-{settings['node.id']}",
            "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
        }, **options)

    def setUp(self):
        super().setUp()
        self.create_topic(TOPIC, replica_assignment=[[LEADER, NEAR, 3]])

    def test_librdkafka_outlives_its_follower(self):
        consumer = Consumer({**self.access(), **QUIET, "group.id": "billing",
                             "enable.auto.commit": False, "client.rack": f"rack-{NEAR}",
                             "topic.metadata.refresh.interval.ms": 500,
                             "stats_cb": lambda text: sources.append(source_of(text)),
                             "statistics.interval.ms": 100})
        self.addCleanup(consumer.close)
        sources, values = [], []

        def await_reading(expected, source):
            def has_read():
                values.extend(message.value() for message in consumer.consume(10, 0.1)
                              if not message.error())
                return values == expected and sources[-1:] == [source]
            wait_for(f"{expected} from broker {source}", has_read)
        consumer.assign([TopicPartition(TOPIC, 0, OFFSET_BEGINNING)])
        await_reading([], NEAR)
        self.write(TOPIC, ["first"])
        await_reading([b"first"], NEAR)
        self.cluster.nodes[NEAR].kill()
        self.write(TOPIC, ["second"])
        await_reading([b"first", b"second"], LEADER)

    def test_java_reads_from_the_follower(self):
        self.write(TOPIC, ["first", "second"])
        read = run(*java(TOOLS["console-consumer"], "--bootstrap-server", self.cluster.address,
                         "--topic", TOPIC, "--partition", 0, "--offset", 0, "--max-messages", 2,
                         "--timeout-ms", PATIENCE_SECONDS * 1000,
                         "--command-property", f"client.rack=rack-{NEAR}", log_level="debug"))
        self.assertEqual(read.stdout.split(), ["first", "second"])
        self.assertRegex(read.stderr, rf"preferred read replica for partition \S+ to {NEAR}")
